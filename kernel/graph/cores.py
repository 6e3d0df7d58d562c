"""The cores that a host lends to a build. The result is the same with any number of them."""

import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeAlias, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

ShareOut: TypeAlias = Callable[[Callable[[int], None], int], None]
"""Calls a function once for each of so many parts, in any order and on any threads, and waits for them all.
"""


def one_by_one(work: Callable[[int], None], parts: int) -> None:
    for part in range(parts):
        work(part)


_lent = ContextVar[ShareOut]("lent", default=one_by_one)


@contextmanager
def building_on(share_out: ShareOut) -> Iterator[None]:
    """Lends cores to the lane graphs that this thread builds in the block, such as a new world's."""
    before = _lent.set(share_out)
    try:
        yield
    finally:
        _lent.reset(before)


def shared(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """The result of some work on each item. Where several fail, it raises what the first of them did."""
    results: list[Any] = [None] * len(items)
    errors: dict[int, Exception] = {}

    def do(part: int) -> None:
        if not any(failed < part for failed in list(errors)):
            try:
                results[part] = work(items[part])
            except Exception as error:
                errors[part] = error

    _lent.get()(do, len(items))
    try:
        if errors:
            raise errors[min(errors)]
        return results.copy()
    finally:  # an idle thread or a traceback may still hold `do`
        results.clear()
        errors.clear()


def side_by_side(*tasks: Callable[[], Any]) -> list[Any]:
    """The results of some tasks, none of which writes what another reads."""
    return shared(operator.call, tasks)
