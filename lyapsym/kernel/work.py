"""Counts the kernel's work, so that a short proof cannot demand a long computation.

The primitives on terms, numbers, polynomials and intervals `spend` before they work, so no rule has to. A unit is
about a microsecond, or at most 200 bytes. Outside an `allowance`, as in any search, nothing is counted.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeVar, cast

STEP_WORK = 1_000_000
WORK_PER_GOAL_PART = 3_000
"""Added to the work of a step, as the spec chooses the size of the goal and the evidence does not."""
WORK_PER_ENTRY = 500

_Function = TypeVar("_Function", bound=Callable[..., Any])


class PastLimit(Exception):
    """The evidence may be right, but passes the limit that the message names."""


@dataclass
class _Allowance:
    step: int
    whole: int
    granted: float
    """The work that this step was given."""
    left: float
    reserve: float
    """The work that is kept for later steps, beside what this one leaves."""


_allowance: ContextVar[_Allowance | None] = ContextVar("allowance", default=None)
_caches: list[Any] = []


def remembered(size: int) -> Callable[[_Function], _Function]:
    """A caching decorator whose cache each allowance empties, so that the count does not depend on earlier work."""

    def decorate(function: _Function) -> _Function:
        _caches.append(lru_cache(size)(function))
        return cast(_Function, _caches[-1])

    return decorate


@contextmanager
def allowance(goal_parts: int, entries: int) -> Iterator[None]:
    """Counts and limits the work inside the `with` block, by the sizes of the goal and of its evidence."""
    step = STEP_WORK + WORK_PER_GOAL_PART * goal_parts
    extra = WORK_PER_ENTRY * entries
    for cache in _caches:
        cache.cache_clear()
    token = _allowance.set(_Allowance(step, step + extra, step, step, extra))
    try:
        yield
    finally:
        _allowance.reset(token)


def next_step() -> None:
    account = _allowance.get()
    if account is not None:
        moved = min(account.reserve, account.step - account.left)
        account.reserve -= moved
        account.granted = account.left = account.left + moved


def forgive_step() -> None:
    """Refunds the work of this step after a box or a cell, of which even a short proof may need any number."""
    account = _allowance.get()
    if account is not None:
        account.left = account.granted


def is_counted() -> bool:
    return _allowance.get() is not None


def spend(units: float) -> None:
    account = _allowance.get()
    if account is not None:
        account.left -= units
        if account.left < 0:
            raise PastLimit(
                f"evidence of this length, for this goal, may take at most {account.whole:,} units of work, "
                f"and {account.step:,} in one step"
            )


def arithmetic(bits: float) -> float:
    """The units for one exact operation on rationals of this many bits."""
    return 0.03 * float(bits / 64) ** 1.5
