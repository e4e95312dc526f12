"""Whole numbers to CSV text, many rows at a time.

A field is a few fixed-width pieces looked up in small tables. Unused places hold a zero byte, and deleting
those leaves the row.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Piece = NDArray[np.bytes_]

# Four digits: in the middle of a number, then at its start, then before its start.
_FOURS = np.array([b"%04d" % n for n in range(10_000)] + [b"%d" % n for n in range(10_000)] + [b""], "S4")
_FRACTIONS = {
    places: np.array([(b".%0*d" % (places, n)).rstrip(b"0").rstrip(b".") for n in range(10**places)], "S4")
    for places in (2, 3)
}


def whole(numbers: NDArray[Any]) -> list[Piece]:
    pieces: list[Piece] = []
    while not pieces or numbers.any():
        higher = numbers // 10_000
        index = numbers - higher * 10_000 + (higher == 0) * 10_000
        pieces.append(_FOURS[np.where(numbers == 0, -1, index) if pieces else index])
        numbers = higher
    return pieces[::-1]


def decimal(numbers: NDArray[Any], places: int) -> list[Piece]:
    """Hundredths or thousandths, with no trailing zeros, as in the real tables: 24924.5."""
    sizes = np.abs(numbers)
    units = sizes // 10**places
    sign = ((numbers < 0) * np.uint8(ord("-"))).view("S1")
    return [sign, *whole(units), _FRACTIONS[places][sizes - units * 10**places]]


def or_missing(pieces: list[Piece], missing: NDArray[np.bool_]) -> list[Piece]:
    return [np.where(missing, b"NA", b""), *(np.where(missing, b"", piece) for piece in pieces)]


def join_rows(count: int, pieces: list[Piece | bytes]) -> bytes:
    arrays = [np.asarray(piece) for piece in pieces]
    rows = np.empty(count, [(f"f{place}", array.dtype) for place, array in enumerate(arrays)])
    for place, array in enumerate(arrays):
        rows[f"f{place}"] = array
    return rows.tobytes().translate(None, b"\0")
