"""Turning an exception in a job into a few lines that say where it happened and what to try."""

import dataclasses
import linecache
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from labkit.errors import Failure, JobError, LabkitError, is_disk_full
from labkit.jobs.sandbox import Console, cap_printed
from labkit.jobs.source import JobSource, is_library_file

RETURNED_A_PAIR = "This function gives back a pair with `return`. Write `yield key, value` instead."

# (error type, part of its message, next step); the first that fits is given.
_ADVICE = (
    ("SystemExit", "", "A job must not call sys.exit(). Use `return` to skip a record."),
    ("SyntaxError", "", "Python cannot read this line. Check its brackets, colons and indentation."),
    (
        "MemoryError",
        "",
        "The task ran out of memory. Handle values as they come instead of keeping them all.",
    ),
    (
        "FileNotFoundError",
        "",
        "Each task runs in a folder of its own, as on a cluster, and sees only the files shipped with the job.\n"
        'Ship this one with self.add_file_arg("--name") and open self.options.name, or list it in FILES.',
    ),
    (
        "TypeError",
        "not JSON serializable",
        "Keys and values travel as JSON. Yield text, numbers, lists, tuples or dicts.",
    ),
    ("TypeError", "unhashable type: 'list'", "A tuple arrives as a list. Turn it back with tuple(...)."),
    ("TypeError", "has no len()", "`values` is a stream, not a list. Make one first: values = list(values)."),
    ("TypeError", "object is not subscriptable", "If this is `values`, make it a list first: list(values)."),
    (
        "TypeError",
        "'str'",
        "One side is still text. Convert it with float(), or declare the argument with type=float.",
    ),
    ("TypeError", "positional argument", "Write mapper(self, key, line) and reducer(self, key, values)."),
    ("ValueError", "empty", "This key has no such values. Check for that before taking min() or max()."),
    ("ZeroDivisionError", "", "There is nothing to divide by here. Check the count before dividing."),
    (
        "KeyError",
        "",
        "The dictionary has no such key. Use .get() or `in`, and compare how the two are written.",
    ),
    ("IndexError", "", "There are fewer fields than the code expects. Positions count from 0."),
    (
        "AttributeError",
        "",
        "Check the spelling, and that the value was kept on self, in a method that has run.",
    ),
    (
        "TypeError",
        "os.PathLike object, not NoneType",
        "A file argument was not given. Pass it among the job's arguments.",
    ),
    ("NameError", "", "Check the spelling, and run the cell that defines or imports this name."),
    ("ModuleNotFoundError", "", "Install the module, or ship its file with the job by listing it in FILES."),
    ("", "unpack", "Count the parts on each side. A job yields exactly two: `yield key, value`."),
)


@dataclass
class Position:
    """What a task is doing. The task keeps it up to date, and it is read only if the job fails."""

    phase: str
    record: Callable[[], dict[str, Any]] = dict
    """Gives the `Failure` fields that name the input line or the key."""
    call: object = None
    """The generator whose pairs are being written. If one cannot be, this is paused at the guilty `yield`."""


@contextmanager
def explaining(source: JobSource, position: Position, console: Console) -> Iterator[None]:
    """Turn whatever the job raises into a `JobError`."""
    try:
        yield
    except LabkitError:
        raise
    except BaseException as error:
        if is_disk_full(error):
            raise
        line_number, code = _students_line(source, error, position.call)
        message = error.msg if isinstance(error, SyntaxError) else str(error)
        failure = Failure(
            position.phase, type(error).__name__, message, line_number, code, **position.record()
        )
        failure = with_advice(failure)
        if type(position.call) is tuple and len(position.call) == 2 and line_number is None:
            failure = dataclasses.replace(failure, advice=RETURNED_A_PAIR)
        raise JobError(failure, cap_printed(console.printed())) from error


def with_advice(failure: Failure) -> Failure:
    """Add the next step, and shorten what could fill a screen."""
    return dataclasses.replace(
        failure,
        message=_short(failure.message, 300),
        input_text=failure.input_text and _short(failure.input_text, 160),
        key=failure.key and _short(failure.key, 160),
        advice=_advice(failure),
    )


def _advice(failure: Failure) -> str:
    if failure.error_type == "ValueError" and failure.input_text:
        fields = failure.input_text.split(",")
        if any(failure.message.endswith(repr(field)) for field in fields):
            if not any(character.isdigit() for field in fields[:4] for character in field):
                return "This is the header row. Skip it before converting numbers."
            return "This field is not a number. Check its position, counting from 0, or skip such rows."
    for error_type, text, advice in _ADVICE:
        if error_type in ("", failure.error_type) and text in failure.message:
            return advice
    return "Print the values that this line uses and run the job again: what a job prints is shown."


def _students_line(source: JobSource, error: BaseException, call: object) -> tuple[int | None, str | None]:
    places = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    if paused := getattr(call, "gi_frame", None):
        places.insert(0, (paused.f_code.co_filename, paused.f_lineno))
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        places.append((error.filename, error.lineno))
    for filename, number in reversed(places):
        if filename in source.texts or not is_library_file(filename):
            linecache.checkcache(filename)
            text = source.texts.get(filename) or "".join(linecache.getlines(filename))
            return number, "".join(text.split("\n")[number - 1 : number]).strip()
    return None, None


def _short(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[:limit] + "..."
