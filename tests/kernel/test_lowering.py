"""The short cuts in kernel/jit must give what Python gives."""

import itertools
import math

import numba
import numpy as np
import pytest

from lanelife.kernel.jit import Compiler, Table, Tables, decoded, fixed_point

jit = Compiler(__file__)


def swaps(a, b, turns):
    for turn in range(turns):
        a, b = b, a + (turn > 1)
        if a == 3:
            continue
        while b > 5:
            a, b = b - 4, a
            if a == b or b > 5:
                break
    return a, b


def counts(first, end, is_short):
    total = 0
    for outer in range(first, end) if is_short else range(end + 3):
        for inner in range(outer):
            total += inner if inner % 2 or outer > 3 else -1
        for inner in range(end, first, -2):
            total += inner
    for last in range(first, end):
        total += last
        if last > 2:
            break
    else:
        total += 100
    return total


def set_on_one_path(a, b, is_set):
    if is_set:
        found = a * 0.5
    if a > b and is_set:
        return found
    return b


def looks_among(a, b, c):
    return a in (1, 7), b not in (a, c), c * 0.5 in (a, b)


@pytest.mark.parametrize("function", [swaps, counts, set_on_one_path, looks_among])
def test_variables_and_loops(function):
    compiled = jit.entry(function)
    for arguments in itertools.product((-2, 0, 1, 7), (-1, 0, 3, 6), (0, 1, 5)):
        assert compiled(*arguments) == function(*arguments)


def picks(a, b, c):
    return min(a, b), max(a, b), min(a, b, c), max(c, a, b), int(c * 0.7), bool(a)


def test_min_and_max_keep_the_first_on_a_tie_or_a_nan():
    compiled, numbers = jit.entry(picks), (0.0, -0.0, 1.5, math.nan, -math.inf)
    for a, b, c in itertools.product(numbers, numbers, (-4, 3)):
        assert [*map(repr, map(float, compiled(a, b, c)))] == [*map(repr, map(float, picks(a, b, c)))]


class Shelves(Tables):
    rows = Table([("is_full", "?"), ("cells", "i2", 3), ("grid", "f4", (2, 2)), ("weight", "f4")])


@jit.inner
def ends(items):
    return items[0], items[len(items) - 1]


@jit.inner
def added(a, b, c):
    return a + b + c


@jit.entry
def fill(shelves, plain, index):
    row = shelves.rows[1]
    row.is_full, row.cells[index], row.grid[1, 0], plain[index] = index < 0, 7.9, 2, plain[0] + 1
    for cell in row.cells:
        row.weight += cell
    return added(len(shelves.rows), *ends(row.cells))


def test_fields_and_items_are_read_and_written_in_place():
    shelves, plain = Shelves(), np.array([4, 0, 0], np.uint8)
    shelves.grow(["rows"], 2)
    assert fill(shelves, plain, -1) == 9
    before, row = shelves.rows
    assert not any(before.tobytes())
    assert (row["is_full"], row["cells"].tolist(), row["weight"]) == (True, [0, 0, 7], 7)
    assert (row["grid"].tolist(), plain.tolist()) == ([[0, 0], [2, 0]], [4, 0, 5])


@jit.entry
def swap_place(rows, place):
    before, rows[0].place = rows[0].place, place
    return before


def test_a_fixed_point_field_keeps_its_value_and_spares_its_neighbours():
    rows = np.zeros(1, np.dtype([fixed_point("place", 1024), ("after", "u1", 3)], align=True))
    rows["after"] = 255
    for before, now in itertools.pairwise((0.0, 1 / 1024, -1e7 - 3 / 1024, 2.0**29 - 1 / 1024, -(2.0**29))):
        assert swap_place(rows, now) == before
        assert decoded(rows[["place/1024"]])["place"] == now and (rows["after"] == 255).all()


def test_a_square_is_a_product():
    compiled = jit.entry(lambda a: (a**2, a**3))
    for number in (0.1, np.float32(0.1), -3):
        assert compiled(number) == numba.njit(lambda a: (a**2, a**3))(number)


def test_a_mistake_is_reported_with_its_line():
    with pytest.raises(Exception, match=r"(?s)Unknown attribute 'height'.*test_lowering.py"):
        jit.entry(lambda shelves: shelves.height)(Shelves())
