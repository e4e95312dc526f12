"""The quick ways of writing and reading must give what mrjob's protocol gives."""

import dataclasses
import datetime
import decimal
import enum
import uuid
from collections import namedtuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mrjob.protocol import StandardJSONProtocol

from labkit.jobs.failure import Position
from labkit.jobs.json_batches import BATCH_PAIRS, NeedsSecondAttempt, json_chunks
from labkit.jobs.json_spacing import MarkedLines
from labkit.jobs.protocols import LineWriter, group_reader

PROTOCOL = StandardJSONProtocol()
# A first batch of each kind leads to each way of writing: afterwards, as they come, and one by one.
each_way = pytest.mark.parametrize(
    "first",
    [[[("k", value)]] * BATCH_PAIRS for value in (("a", 1), [1], [None])],
    ids=["flat", "lists", "nulls"],
)

tame = st.one_of(st.integers(), st.booleans(), st.text("ab,: []{e1.0", max_size=6), st.floats(0.01, 1e9))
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


def items(calls):
    return (item for call in calls for pair in call for item in pair)


def written(make_calls):
    """The bytes that a map task ends up with."""
    try:
        return b"".join(json_chunks(items(make_calls())))
    except NeedsSecondAttempt:
        return b"".join(LineWriter(PROTOCOL.write, Position("mapper")).chunks(make_calls()))


def by_mrjob(make_calls):
    return b"".join(PROTOCOL.write(key, value) + b"\n" for call in make_calls() for key, value in call)


def flat(atoms):
    return st.one_of(atoms, st.lists(atoms, max_size=3).map(tuple))


@each_way
@settings(max_examples=250)
@given(st.lists(st.tuples(flat(tame), st.one_of(flat(tame), flat(wild), st.tuples(flat(tame)))), max_size=4))
def test_what_cannot_change_is_written_as_by_mrjob_in_one_attempt(first, pairs):
    assert b"".join(json_chunks(items([*first, pairs]))) == by_mrjob(lambda: [*first, pairs])


@each_way
@settings(max_examples=250)
@given(st.lists(st.tuples(nested(tame), st.one_of(nested(tame), nested(wild))), max_size=3))
def test_same_bytes_as_mrjob(first, pairs):
    assert written(lambda: [*first, pairs]) == by_mrjob(lambda: [*first, pairs])


@each_way
@settings(max_examples=40)
@given(st.lists(wild, max_size=4), st.booleans())
def test_a_list_changed_after_its_yield(first, contents, in_a_tuple):
    def mapper():
        shared = []
        for item in contents:
            shared[:] = [item]
            yield "key", ("tag", shared) if in_a_tuple else shared
        shared.clear()

    assert written(lambda: [*first, mapper()]) == by_mrjob(lambda: [*first, mapper()])


@each_way
@pytest.mark.parametrize(
    "value",
    [
        2**63,
        2**64,
        -(2**63) - 1,
        ((),),
        "[",
        '"]',
        "é",
        namedtuple("Pair", "a b")(1, 2),
        1e16,
        1e-5,
        1.5e-7,
        1e22,
        -0.0,
        10.00001,
        "\x7f",
        "\ud800",
        np.float64(0.1),
        enum.IntEnum("E", "A").A,
    ],
)
def test_awkward_values_keep_their_place_among_plain_ones(first, value):
    calls = [*first, *([("a", number)] for number in range(700)), [("b", value)], *first]
    assert written(lambda: calls) == by_mrjob(lambda: calls)


@each_way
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
        1j,
        enum.Flag("F", "A").A,
        dataclasses.make_dataclass("Frozen", [], frozen=True)(),
        dataclasses.make_dataclass("D", [])(),
        {(1, 2): 3},
        {uuid.UUID(int=1): 3},
    ],
    ids=repr,
)
def test_what_json_refuses_is_refused(first, value):
    for wrapped in (value, ("tag", value), ["tag", [value]]):
        with pytest.raises(TypeError):
            written(lambda wrapped=wrapped: [*first, [("k", wrapped)]])


@given(st.lists(st.tuples(flat(tame), flat(tame)), max_size=4), st.booleans())
def test_the_marks_that_come_with_a_chunk_are_its_tabs_and_line_ends(pairs, as_lists):
    first = [[("k", [1] if as_lists else 1)]] * (BATCH_PAIRS + 1)
    for chunk in json_chunks(items([*first, pairs, [("a,b", (1, 2))]])):
        if isinstance(chunk, MarkedLines):
            assert chunk.marks.tolist() == [place for place, byte in enumerate(chunk) if byte in b"\t\n"]


def test_plain_pairs_take_the_quick_way():
    first, later = json_chunks(items([[(("1", "05/02/2010"), ("sales", 24924.5))]] * (2 * BATCH_PAIRS)))
    assert (later, type(later)) == (first, MarkedLines)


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
