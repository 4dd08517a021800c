"""Shares a budget of work among tasks, none of which is known to succeed."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from lyapsym.prove.search import Search
from lyapsym.prove.sos.exponents import TooLarge
from lyapsym.prove.sos.identity import Identity

_MAX_WORK = 60.0
_MAX_STEP = 15.0


@dataclass(frozen=True)
class Step:
    """What a task is about to do."""

    work: float
    """In units of about one CPU second."""
    urgency: float = 1
    """Divides the work in the ranking: low where dearer steps must follow, high once a solution is known to exist."""


Task = Iterator["Step | Identity | Branch"]
"""Announces each step before it takes it, and yields any identity that it finds and any task that it starts."""


@dataclass(order=True)
class Branch:
    rank: float
    """The work that it will have had after its next step, times its handicap. The lowest goes next."""
    handicap: float = field(compare=False)
    task: Task = field(compare=False)
    work: float = field(default=0.0, compare=False)


def identities(first: Task, search: Search) -> Iterator[Identity]:
    """Runs the tasks, least work first, and yields their identities. A task whose next step is too costly is
    dropped."""
    ticket, budget = count(), _MAX_WORK
    queue = [(Branch(0, 1, first), next(ticket))]
    while queue and not search.exhausted():
        branch, _ = heapq.heappop(queue)
        if branch.work > min(budget, search.work_left(), _MAX_STEP):
            continue
        search.charge(branch.work)
        budget, branch.work = budget - branch.work, 0
        try:
            event = next(branch.task)
        except (StopIteration, TooLarge, np.linalg.LinAlgError, OverflowError):
            continue
        if isinstance(event, Step):
            branch.work = event.work
            branch.rank += event.work * branch.handicap / event.urgency
        elif isinstance(event, Branch):
            heapq.heappush(queue, (event, next(ticket)))
        else:
            yield event
        heapq.heappush(queue, (branch, next(ticket)))
