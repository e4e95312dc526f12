"""Pairs to lines and back. For mrjob's commonest protocols there is a quicker way to the very same bytes."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import msgspec
from mrjob.protocol import StandardJSONProtocol, StandardJSONValueProtocol, TextProtocol, TextValueProtocol

from labkit.jobs.failure import Position

CHUNK_BYTES = 2**19

Write = Callable[[Any, Any], bytes]
Read = Callable[[bytes], tuple[Any, Any]]
Calls = Iterable[Iterable[Any] | None]
"""What each call of a mapper, combiner or reducer returned: its pairs, or None."""

_decoder = msgspec.json.Decoder()


def is_json(method: object) -> bool:
    return _protocol_of(method) is StandardJSONProtocol


def is_plain_text(method: object) -> bool:
    """Whether this reads a whole line as the value, as mrjob's default input protocol does."""
    return _protocol_of(method) is TextValueProtocol


def are_stateless(read: Read, write: Write) -> bool:
    """Whether both are mrjob's own JSON or text protocols, which run none of the job's code."""
    with_keys = (StandardJSONProtocol, TextProtocol)
    return _protocol_of(read) in with_keys and _protocol_of(write) in (
        *with_keys,
        StandardJSONValueProtocol,
        TextValueProtocol,
    )


def _protocol_of(method: object) -> type:
    return type(getattr(method, "__self__", None))


class LineWriter:
    """Writes each pair as soon as it is yielded, and hands the lines on in chunks."""

    def __init__(self, write: Write, position: Position) -> None:
        quicker = {StandardJSONProtocol: json_writer, TextProtocol: _text_writer}.get(_protocol_of(write))
        self._write = quicker() if quicker else write
        self._position = position
        self._text = bytearray()
        self._lines = self._counted_bytes = 0

    def lines_written(self) -> int:
        """Not always the number of pairs: a protocol may write a line end inside one."""
        self._lines += self._text.count(b"\n", self._counted_bytes)
        self._counted_bytes = len(self._text)
        return self._lines

    def chunks(self, calls: Calls) -> Iterator[bytes]:
        write, text, position = self._write, self._text, self._position
        for position.call in calls:
            for key, value in position.call or ():
                text += write(key, value)
                text += b"\n"
                if len(text) > CHUNK_BYTES:
                    yield self._hand_on()
        if text:
            yield self._hand_on()

    def _hand_on(self) -> bytes:
        chunk = bytes(self._text)
        self.lines_written()
        self._counted_bytes = 0
        self._text.clear()
        return chunk


def json_writer() -> Write:
    """`json.dumps` of key and value, without building its encoder anew for each."""
    quote = json.encoder.encode_basestring_ascii
    encode = json.encoder.c_make_encoder(  # type: ignore[attr-defined]
        {}, json.JSONEncoder().default, quote, None, ": ", ", ", False, False, True
    )

    def write(key: Any, value: Any) -> bytes:
        key_text = quote(key) if type(key) is str else "".join(encode(key, 0))
        value_text = value if type(value) is int else "".join(encode(value, 0))
        return f"{key_text}\t{value_text}".encode()

    return write


def _text_writer() -> Write:
    general = TextProtocol().write

    def write(key: Any, value: Any) -> bytes:
        return f"{key}\t{value}".encode() if type(key) is str and type(value) is str else general(key, value)

    return write


def are_one_key(read: Read, first: bytes, second: bytes) -> bool:
    """Whether a JSON or text reducer sees the two as the same key, as it does 1 and 1.0."""
    protocol = _protocol_of(read)()
    return bool(protocol.read(first + b"\t0") == protocol.read(second + b"\t0"))


def group_reader(read: Read) -> Callable[[bytes, memoryview], tuple[Any, list[Any]]] | None:
    """A function from a key and the rest of its lines to (key, values), if the protocol has a quick way.

    It raises ValueError at what it cannot read exactly, such as NaN. The protocol itself then takes over.
    """
    return {StandardJSONProtocol: _read_json_group, TextProtocol: _read_text_group}.get(_protocol_of(read))


def _read_json_group(key: bytes, rests: memoryview) -> tuple[Any, list[Any]]:
    return _decoder.decode(key), _decoder.decode_lines(rests)


def _read_text_group(key: bytes, rests: memoryview) -> tuple[Any, list[Any]]:
    text = str(rests, "utf-8")
    values = text[1:-1].split("\n\t")
    if text[0] != "\t" or "\r" in text or len(values) != text.count("\n"):
        raise ValueError("some line has no value, or ends in CR")
    return key.decode(), values


def read_json_block(block: bytes) -> list[tuple[Any, Any]]:
    """The pairs in lines that an earlier step wrote as JSON. Raises ValueError as `group_reader` does."""
    items = iter(_decoder.decode_lines(block.replace(b"\t", b"\n")))
    return list(zip(items, items, strict=True))
