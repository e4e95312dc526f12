"""Writing a mapper's pairs as JSON a batch at a time, with the bytes that `json.dumps` would give.

msgspec writes JSON several times faster than the standard library, but not quite the same JSON. Each batch
is therefore looked over, and one that could differ in more than spaces is written the ordinary way.
"""

import pickle
import re
from collections.abc import Iterator
from itertools import chain, islice, starmap, tee
from types import SimpleNamespace
from typing import Any, NoReturn

import msgspec
import numpy as np
from numpy.typing import NDArray

from labkit.errors import LabkitError
from labkit.jobs.protocols import CHUNK_BYTES, Calls, LineWriter, json_writer

FIRST_CALLS = 256
BATCH_PAIRS = 256

_FLOAT_AS_NAME = re.compile(rb'"-?(?:\d+[.e]|nan|inf)[-\de]*":')
_NULL_LIKE = re.compile(rb"null|NaN|Infinity")
_encoder = msgspec.json.Encoder()


class NeedsSecondAttempt(LabkitError):
    """A batch cannot be written exactly after the fact. The task starts again, one pair at a time."""


def json_chunks(calls: Calls, writer: LineWriter) -> Iterator[bytes]:
    """The lines of all the calls' pairs, in chunks."""
    calls = iter(calls)
    # The first few go the ordinary way, and tell us whether batches will suit this job.
    suits = True
    for chunk in writer.chunks(islice(calls, FIRST_CALLS)):
        suits = suits and not _NULL_LIKE.search(chunk)
        yield chunk
    if not suits:
        yield from writer.chunks(calls)
        return
    pairs = chain.from_iterable(filter(None, calls))
    compact, exact = bytearray(), bytearray()
    while True:
        text, is_exact = _write_batch(islice(pairs, BATCH_PAIRS))
        if compact and (is_exact or not text or len(compact) > CHUNK_BYTES):
            exact += _add_spaces(compact) or _rewrite(compact)
            compact.clear()
        (exact if is_exact else compact).extend(text)
        if exact and (not text or len(exact) > CHUNK_BYTES):
            yield bytes(exact)
            exact.clear()
        if not text:
            return


def _write_batch(pairs: Iterator[Any]) -> tuple[bytes, bool]:
    """The pairs as the protocol's exact lines (True), or as alternate lines of compact JSON (False)."""
    now, later = tee(pairs)
    try:
        # Each key and value is written before the mapper goes on, so it may then change a list it yielded.
        compact = _encoder.encode_lines(chain.from_iterable(now))
    except Exception as error:
        if error.__traceback__ and error.__traceback__.tb_next:
            raise  # It came from the mapper, not from the encoder.
        compact = b"null"
    kept = list(later)
    try:
        if not _has_null(compact) and _all_plain(kept, compact):
            return compact, False
        # Only the pairs themselves can tell None from NaN, or a list from a set.
        hash(tuple(kept))  # Fails on a list or dict, which may have changed since.
        return _one_by_one(kept), True
    except (TypeError, ValueError) as error:
        raise NeedsSecondAttempt from error


def _has_null(text: bytes) -> bool:
    return (
        all(letter in text for letter in b"nul") and b"null" in text
    )  # Looking for one byte is many times faster.


def _rewrite(compact: bytearray) -> bytes:
    items = iter(msgspec.json.Decoder().decode_lines(compact))
    return _one_by_one(list(zip(items, items, strict=True)))


def _one_by_one(pairs: list[Any]) -> bytes:
    return b"\n".join([*starmap(json_writer(), pairs), b""])


class _TypeCheck(pickle.Pickler):
    """Finds, at C speed, any object of a type on which the two encoders might disagree.

    Pickle's protocol 2 has built in exactly the types that JSON has, and asks this class about every other.
    """

    def __init__(self) -> None:
        super().__init__(SimpleNamespace(write=len), protocol=2)
        self.fast = True

    def reducer_override(self, thing: object) -> NoReturn:
        raise pickle.PicklingError


_type_check = _TypeCheck()


def _all_plain(pairs: list[Any], compact: bytes) -> bool:
    """Whether these are all pairs, and made only of what both encoders write alike."""
    try:
        _type_check.dump(pairs)
    except pickle.PicklingError:
        return False
    return set(map(len, pairs)) <= {2} and not (ord("{") in compact and _FLOAT_AS_NAME.search(compact))


def _add_spaces(compact: bytearray) -> bytes | None:
    """Turn alternate lines of keys and values into the protocol's lines; None if spaces are not enough."""
    if not compact.isascii() or b"\\" in compact or b"\x7f" in compact:
        return None
    text = np.frombuffer(compact, np.uint8).copy()
    outside = _outside_quotes(text)
    # The encoders write very large and very small numbers differently: 1e16 and 1e+16, 0.00001 and 1e-05.
    exponents = (text[1:] == ord("e")) & (text[:-1] <= ord("9")) & outside[1:]
    tiny = text[:-4] == ord(".")
    for place in range(1, 5):
        tiny &= text[place:][: len(tiny)] == ord("0")
    if exponents.any() or tiny.any():
        return None
    text[np.flatnonzero(text == ord("\n"))[::2]] = ord("\t")
    # Mark the commas and colons between items with bytes that JSON never holds, then widen the marks.
    text -= ((text == ord(",")) & outside).view(np.uint8) * np.uint8(ord(",") - 1)
    text -= ((text == ord(":")) & outside).view(np.uint8) * np.uint8(ord(":") - 2)
    return text.tobytes().replace(b"\x01", b", ").replace(b"\x02", b": ")


def _outside_quotes(text: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """True for each byte that has an even number of quotes up to it. Works on 64 bytes' bits at a time."""
    bits = np.packbits(text == ord('"'), bitorder="little")
    words = np.concatenate([bits, np.zeros(-len(bits) % 8, np.uint8)]).view("<u8")
    for shift in (1, 2, 4, 8, 16, 32):
        words ^= words << np.uint64(shift)
    words[1:] ^= -np.bitwise_xor.accumulate(words[:-1] >> np.uint64(63))
    return np.unpackbits((~words).view(np.uint8), count=len(text), bitorder="little").view(np.bool_)
