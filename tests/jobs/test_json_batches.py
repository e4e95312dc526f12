"""The quick ways of writing and reading must give what mrjob's protocol gives."""

import dataclasses
import datetime
import decimal
import enum
import uuid

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mrjob.protocol import StandardJSONProtocol

from labkit.jobs.failure import Position
from labkit.jobs.json_batches import FIRST_CALLS, NeedsSecondAttempt, json_chunks
from labkit.jobs.protocols import LineWriter, group_reader

PROTOCOL = StandardJSONProtocol()
WARM_UP = [[("k", 1)]] * FIRST_CALLS

tame = st.one_of(st.integers(), st.booleans(), st.text('ab,: "e1.0', max_size=6), st.floats(0.01, 1e9))
wild = st.one_of(
    tame, st.none(), st.floats(), st.text(st.characters(), max_size=4), st.integers(-(10**40), 10**40)
)


def nested(atoms):
    names = st.one_of(
        st.text("ab:,", max_size=2),
        st.integers(0, 3),
        st.sampled_from([1e16, 1.5e-7, 1e-5, float("-inf"), None]),
    )
    return st.recursive(
        atoms,
        lambda inner: st.one_of(
            st.lists(inner, max_size=3), st.tuples(inner, inner), st.dictionaries(names, inner, max_size=2)
        ),
        max_leaves=4,
    )


def written(make_calls):
    """The bytes that a map task ends up with."""
    try:
        return b"".join(json_chunks(make_calls(), LineWriter(PROTOCOL.write, Position("mapper"))))
    except NeedsSecondAttempt:
        return b"".join(LineWriter(PROTOCOL.write, Position("mapper")).chunks(make_calls()))


def by_mrjob(make_calls):
    return b"".join(PROTOCOL.write(key, value) + b"\n" for call in make_calls() for key, value in call)


@settings(max_examples=400)
@given(st.lists(st.tuples(nested(tame), st.one_of(nested(tame), nested(wild))), max_size=3))
def test_same_bytes_as_mrjob(pairs):
    assert written(lambda: [*WARM_UP, pairs]) == by_mrjob(lambda: [*WARM_UP, pairs])


@given(st.lists(wild, max_size=4))
def test_a_list_changed_after_its_yield(items):
    def mapper():
        shared = []
        for item in items:
            shared[:] = [item]
            yield "key", shared
        shared.clear()

    assert written(lambda: [*WARM_UP, mapper()]) == by_mrjob(lambda: [*WARM_UP, mapper()])


@pytest.mark.parametrize(
    "value",
    [1e16, 1e-5, 1.5e-7, 1e22, -0.0, 10.00001, "\x7f", "\ud800", np.float64(0.1), enum.IntEnum("E", "A").A],
)
def test_awkward_values_keep_their_place_among_plain_ones(value):
    calls = [*WARM_UP, *([("a", number)] for number in range(700)), [("b", value)], *WARM_UP]
    assert written(lambda: calls) == by_mrjob(lambda: calls)


@pytest.mark.parametrize(
    "value",
    [
        {1},
        frozenset(),
        b"x",
        b"",
        bytearray(b"x"),
        datetime.date(2010, 2, 5),
        decimal.Decimal(1),
        uuid.UUID(int=1),
        enum.Enum("E", "A").A,
        np.int64(1),
        dataclasses.make_dataclass("D", [])(),
        {(1, 2): 3},
        {uuid.UUID(int=1): 3},
    ],
    ids=repr,
)
def test_what_json_refuses_is_refused(value):
    for wrapped in (value, ("tag", value), ["tag", [value]]):
        with pytest.raises(TypeError):
            written(lambda wrapped=wrapped: [*WARM_UP, [("k", wrapped)]])


def test_pairs_have_two_parts():
    with pytest.raises(ValueError, match="unpack"):
        written(lambda: [*WARM_UP, [("a",), ("b", 1, 2)]])


@given(st.lists(nested(wild), min_size=1, max_size=3))
def test_reading_a_group_is_exact_or_declined(values):
    lines = [PROTOCOL.write("key", value) for value in values]
    try:
        quick = group_reader(PROTOCOL.read)(
            b'"key"', memoryview(b"".join(line[5:] + b"\n" for line in lines))
        )
    except ValueError:
        assert any(token in b"".join(lines) for token in (b"NaN", b"Infinity", b"\\ud"))
    else:
        assert repr(quick) == repr(("key", [PROTOCOL.read(line)[1] for line in lines]))
