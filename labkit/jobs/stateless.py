"""Telling whether a function can carry anything over from one call to the next.

A reducer that cannot may be given its keys in several processes at once. The test is strict: all that the
code can reach by name must be a constant, a function known to keep nothing, or more code that passes.
Whatever it changes must then be its arguments, or something that it has just made.
"""

import builtins
import collections
import decimal
import dis
import fractions
import functools
import heapq
import inspect
import itertools
import math
import operator
import statistics
from argparse import Namespace
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from mrjob.job import MRJob

_CONSTANTS = (bool, int, float, str, bytes, decimal.Decimal, fractions.Fraction)
_KEEP_NOTHING = {
    builtins: "abs all any bool dict divmod enumerate filter float format frozenset int isinstance iter len "
    "list map max min next range repr reversed round set sorted str sum tuple zip "
    "Exception IndexError KeyError StopIteration TypeError ValueError ZeroDivisionError",
    collections: "Counter defaultdict deque",
    decimal: "Decimal",
    fractions: "Fraction",
    functools: "reduce",
    heapq: "heapify heappop heappush heappushpop nlargest nsmallest",
    itertools: "accumulate chain combinations groupby islice pairwise product",
    math: "ceil exp floor fsum isfinite isinf isnan log prod sqrt",
    operator: "add itemgetter",
    statistics: "fmean mean median mode pstdev pvariance stdev variance",
    MRJob: "increment_counter set_status",  # Counters add up the same in any order.
}
_KNOWN = {id(getattr(home, name)) for home, names in _KEEP_NOTHING.items() for name in names.split()}

_CHANGES_OR_IMPORTS = {"STORE_ATTR", "DELETE_ATTR", "STORE_GLOBAL", "DELETE_GLOBAL", "IMPORT_NAME"}
_WAYS_INTO_THE_INTERPRETER = ("__", "gi_", "cr_", "ag_")


class _MayKeepState(Exception):
    pass


def stateless_fingerprint(function: Callable[..., Any]) -> int | None:
    """A hash of the constants that the function can reach, or None if one call might affect a later one.

    Two loads of a job differ in it if a constant is, say, the time of loading.
    """
    reached: dict[int, object] = {id(function): function}
    # Any of the functions may be handed `self`, so each name is looked for on every object.
    names: set[str] = set()
    known = None
    try:
        while known != (known := (len(reached), len(names))):
            for thing in list(reached.values()):
                reached |= {id(each): each for each in _within_reach(thing, names)}
    except _MayKeepState:
        return None
    return hash(frozenset(thing for thing in reached.values() if type(thing) in _CONSTANTS))


def _within_reach(thing: Any, names: set[str]) -> list[object]:
    """What code that holds `thing` can get from it. A function adds the names that it uses to `names`."""
    if thing is None or type(thing) in _CONSTANTS or id(thing) in _KNOWN:
        return []
    if type(thing) in (tuple, frozenset):
        return list(thing)
    if type(thing) is MethodType:
        return [thing.__func__, thing.__self__]
    if type(thing) is staticmethod:
        return [thing.__func__]
    if type(thing) is FunctionType and not (vars(thing) or thing.__closure__):
        used = set(_names_in(thing.__code__))
        names |= used
        scope = vars(builtins) | thing.__globals__
        defaults = [*(thing.__defaults__ or ()), *(thing.__kwdefaults__ or {}).values()]
        return [*defaults, *(scope[name] for name in used & scope.keys())]
    if _only_holds_attributes(thing):
        return [inspect.getattr_static(thing, name, None) for name in names]
    raise _MayKeepState


def _names_in(code: CodeType) -> Iterator[str]:
    """The globals and attributes that the code uses, also in its lambdas and comprehensions."""
    if any(step.opname in _CHANGES_OR_IMPORTS for step in dis.get_instructions(code)):
        raise _MayKeepState
    if any(name.startswith(_WAYS_INTO_THE_INTERPRETER) for name in code.co_names):
        raise _MayKeepState
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _only_holds_attributes(thing: object) -> bool:
    """A module, the job's options, or a job that has no special method such as `__getitem__`."""
    if type(thing) in (ModuleType, Namespace):
        return "__getattr__" not in vars(thing)
    return isinstance(thing, MRJob) and not any(
        name.startswith("__") and name not in ("__init__", "__annotate_func__") and callable(value)
        for owner in type(thing).__mro__[:-1]
        for name, value in vars(owner).items()
    )
