"""Writing pairs as JSON a batch at a time, with the bytes that `json.dumps` would give.

orjson and msgspec write JSON several times faster than the standard library, but not quite the same JSON.
Each batch is therefore looked over, and one that could differ in more than spaces is written the ordinary way.
"""

import gc
import pickle
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice, tee
from types import SimpleNamespace
from typing import Any, NoReturn

import msgspec
import orjson

from labkit.errors import LabkitError
from labkit.jobs.failure import Position
from labkit.jobs.json_spacing import protocol_lines
from labkit.jobs.protocols import CHUNK_BYTES, Calls, json_writer

BATCH_PAIRS = 512

Items = Iterator[Any]
"""A key, its value, the next key, and so on."""
Written = tuple[bytes, bool]
"""The protocol's exact lines (True), or compact JSON that still needs its spaces (False)."""

_FLOAT_AS_NAME = re.compile(rb'"-?(?:\d+[.e]|nan|inf)[-\de]*":')
_NULL_LIKE = re.compile(rb"null|NaN|Infinity")
_encoder = msgspec.json.Encoder()


class NeedsSecondAttempt(LabkitError):
    """A batch cannot be written exactly after the fact. The task starts again, one pair at a time."""


class BatchWriter:
    """Does the work of a `LineWriter` for the JSON protocol, in a task that may start again."""

    def __init__(self, position: Position) -> None:
        self._position, self._pairs = position, 0

    def lines_written(self) -> int:
        return self._pairs

    def items(self, calls: Calls) -> Items:
        position = self._position
        for position.call in calls:
            for key, value in position.call or ():
                self._pairs += 1
                yield key
                yield value

    def chunks(self, calls: Calls) -> Iterator[bytes]:
        return json_chunks(self.items(calls))


def json_chunks(items: Items, *, may_start_again: Callable[[], bool] = lambda: True) -> Iterator[bytes]:
    """The lines of all the pairs, in chunks. Only the ordinary way never needs a second attempt."""
    first, quickest = _try_out(items)
    held, held_is_exact = bytearray(first), True
    while held:
        write_batch = quickest if may_start_again() else _one_by_one
        text, is_exact = write_batch(islice(items, 2 * BATCH_PAIRS))
        if not text or is_exact != held_is_exact or len(held) > CHUNK_BYTES:
            if held_is_exact:
                yield bytes(held)
            else:
                yield protocol_lines(held, has_lines=quickest is not _afterwards) or _rewrite(held)
            held, held_is_exact = bytearray(), is_exact
        held += text


def _try_out(items: Items) -> tuple[bytes, Callable[[Items], Written]]:
    """Write the first batch the ordinary way, and choose by it the quickest way that suits this job."""
    now, later = tee(islice(items, 2 * BATCH_PAIRS))
    text, _ = _one_by_one(now)
    batch = tuple(later)
    parts = [part for item in batch for part in (item if type(item) is tuple else [item])]
    if not any(isinstance(part, tuple | list | dict) for part in parts):
        return text, _afterwards
    return text, _as_they_come if _all_plain(batch, text) and not _NULL_LIKE.search(text) else _one_by_one


def _one_by_one(items: Iterable[Any]) -> Written:
    stream = iter(items)
    return b"\n".join([*map(json_writer(), stream, stream), b""]), True


def _afterwards(items: Items) -> Written:
    """For text, numbers and tuples of them. They cannot change, so a whole batch can wait to be written."""
    batch = tuple(items)
    if not batch:
        return b"", True
    _require_unchangeable(batch)
    with suppress(TypeError):
        compact = orjson.dumps(batch, option=orjson.OPT_PASSTHROUGH_DATETIME)
        # orjson also takes an Enum, a UUID or a dataclass. Each of those refers to its class, which refers to
        # more, whereas two steps down from flat tuples there is nothing.
        if not (_has_null(compact) or gc.get_referents(*gc.get_referents(*batch))):
            return compact[1:-1] + b"\n", False
    return _late(batch)


def _as_they_come(items: Items) -> Written:
    """For lists and dicts. Each is written before the job goes on, since the job may then change it."""
    now, later = tee(items)
    try:
        compact = _encoder.encode_lines(now)
    except Exception as error:
        if error.__traceback__ and error.__traceback__.tb_next:
            raise  # It came from the job, not from the encoder.
        compact = b"null"
    batch = tuple(later)
    if not _has_null(compact) and _all_plain(batch, compact):
        return compact, False
    # Only the items themselves can tell None from NaN, or a list from a set.
    _require_unchangeable(batch)
    return _late(batch)


def _require_unchangeable(batch: tuple[Any, ...]) -> None:
    try:
        hash(batch)  # Fails on a list or dict, however deep.
    except Exception as error:
        raise NeedsSecondAttempt from error


def _late(batch: tuple[Any, ...]) -> Written:
    try:
        return _one_by_one(batch)
    except (TypeError, ValueError, RecursionError) as error:
        # The job has gone on, and the error must name the line that yielded this.
        raise NeedsSecondAttempt from error


def _rewrite(compact: bytearray) -> bytes:
    return _one_by_one(msgspec.json.decode(b"[" + compact[:-1].replace(b"\n", b",") + b"]"))[0]


def _has_null(text: bytes) -> bool:
    # Looking for one byte is many times faster than for four.
    return all(letter in text for letter in b"nul") and b"null" in text


class _TypeCheck(pickle.Pickler):
    """Finds, at C speed, any object of a type on which msgspec and `json` might disagree.

    Pickle's protocol 2 has built in exactly the types that JSON has, and asks this class about every other.
    """

    def __init__(self) -> None:
        super().__init__(SimpleNamespace(write=len), protocol=2)
        self.fast = True

    def reducer_override(self, thing: object) -> NoReturn:
        raise pickle.PicklingError


_type_check = _TypeCheck()


def _all_plain(batch: tuple[Any, ...], compact: bytes) -> bool:
    """Whether these are made only of what msgspec and `json` write alike."""
    try:
        _type_check.dump(batch)
    except (pickle.PicklingError, ValueError, RecursionError):
        return False
    return not (ord("{") in compact and _FLOAT_AS_NAME.search(compact))
