"""Turning compact JSON into the lines that mrjob's protocol writes: tabs, line ends, and spaces after commas."""

import numpy as np
from numpy.typing import NDArray

Text = NDArray[np.uint8]
Mask = NDArray[np.bool_]


class MarkedLines(bytes):
    """Lines with one tab each, whose tabs and line ends need not be looked for again."""

    marks: NDArray[np.int64]


def protocol_lines(compact: bytearray, *, has_lines: bool) -> MarkedLines | None:
    """Lines of key, tab and value, or None if `json.dumps` would differ in more than spaces.

    Keys and values come in turn. With `has_lines` each ends in LF, and otherwise in a comma or LF.
    Unless the answer is None, `compact` is written over.
    """
    if not compact.isascii() or b"\\" in compact or b"\x7f" in compact:
        return None
    text = np.frombuffer(compact, np.uint8)
    unquoted = ~_between(text == ord('"'))
    if (b"e" in compact and _has_exponent(text, unquoted)) or _has_tiny_number(text):
        return None
    commas = (text == ord(",")) & unquoted
    if not has_lines:
        opening = (text == ord("[")) & unquoted
        in_brackets = _between(opening | (text == ord("]")) & unquoted)
        if (opening & ~in_brackets).any():
            return None  # One list is inside another, and counting to two is not enough.
        _change(text, commas & ~in_brackets, ",", "\n")
        commas &= in_brackets
    # Mark the commas and colons that need a space with bytes that JSON never holds, then widen the marks.
    _change(text, commas, ",", "\x01")
    if b"{" in compact:
        _change(text, (text == ord(":")) & unquoted, ":", "\x02")
        compact = compact.replace(b"\x02", b": ")
    text = np.frombuffer(compact.replace(b"\x01", b", "), np.uint8)
    marks = np.flatnonzero(text == ord("\n"))
    text[marks[::2]] = ord("\t")
    lines = MarkedLines(text.data)
    lines.marks = marks
    return lines


def _change(text: Text, where: Mask, old: str, new: str) -> None:
    """`text[where] = new`, by arithmetic, which is many times faster."""
    text -= where.view(np.uint8) * np.uint8(ord(old) - ord(new))


def _has_exponent(text: Text, unquoted: Mask) -> bool:
    """Encoders differ in these: 1e16 and 1e+16."""
    return bool(((text[1:] == ord("e")) & (text[:-1] <= ord("9")) & unquoted[1:]).any())


def _has_tiny_number(text: Text) -> bool:
    """And in when they start to use them: 0.00001 and 1e-05."""
    zeros = text == ord("0")
    two = zeros[:-1] & zeros[1:]
    return bool(((text[:-4] == ord(".")) & two[1:-2] & two[3:]).any())


def _between(marks: Mask) -> Mask:
    """True from each odd-numbered mark until the next one. Works on 64 bytes' bits at a time."""
    bits = np.packbits(marks, bitorder="little")
    words = np.concatenate([bits, np.zeros(-len(bits) % 8, np.uint8)]).view("<u8")
    for shift in (1, 2, 4, 8, 16, 32):
        words ^= words << np.uint64(shift)
    words[1:] ^= -np.bitwise_xor.accumulate(words[:-1] >> np.uint64(63))
    return np.unpackbits(words.view(np.uint8), count=len(marks), bitorder="little").view(np.bool_)
