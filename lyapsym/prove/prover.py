"""Decides goals: by exact algebra in this process, then by costlier stages in two children that can be killed."""

import math
import queue
import threading
import time
from typing import Any, Protocol, Self

from lyapsym.kernel.goal import Goal, Proof, Proved, Refuted, Unknown, Verdict
from lyapsym.processes import Child, Ended
from lyapsym.prove.search import Effort
from lyapsym.prove.stages import IN_PROCESS, TOO_DEEP, UNDECIDED, Refuting, Stage, Undefined, certification_plan, plan

__all__ = ["Effort", "Prover"]

OUT_OF_TIME = Unknown("the time ran out")
_CRASHED = Unknown("no proof and no counterexample was found, and a solver crashed or overran its limits")
_LANES = 2
_SECOND_LANE_DELAY = 0.35


class ChildTask(Protocol):
    """Work for a child: a stage, or a numerical search."""

    @property
    def seconds(self) -> float: ...

    def run(self, subject: Any, /) -> object: ...


class Prover:
    def __init__(
        self, deadline: float = math.inf, server: str = "lyapsym.prove.stages:serve", warm: bool = True
    ) -> None:
        """Unless it is `warm`, no child starts before a goal needs one."""
        self.deadline = deadline
        """By the clock of `time.time`."""
        self._server = server
        self._inbox: queue.SimpleQueue[tuple[Child, Any]] = queue.SimpleQueue()
        self._idle = [Child(self._server, self._inbox)] if warm else []
        self._busy: dict[Child, int] = {}
        self._decided: dict[Goal, Proved | Refuted] = {}
        self._failed: dict[tuple[Goal, Stage], Unknown] = {}
        self._lemmas: dict[Goal, Proof] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def warm_up(self) -> None:
        self._idle = self._idle or [Child(self._server, self._inbox)]

    def close(self) -> None:
        self._stop_busy()
        while self._idle:
            self._idle.pop().kill()

    def decide(self, goal: Goal, effort: Effort = Effort.NORMAL, *, refute: bool = True, prove: bool = True) -> Verdict:
        """The verdict on a goal. If `refute` or `prove` is false, that verdict is not sought, but may still turn up."""
        if goal in self._decided:
            return self._decided[goal]
        if time.time() >= self.deadline:
            return OUT_OF_TIME
        verdict = self._failed.get((goal, IN_PROCESS)) or IN_PROCESS.run(goal, self._lemmas)
        if isinstance(verdict, Unknown):
            self._failed[goal, IN_PROCESS] = verdict
            hopeless = verdict if isinstance(verdict, Undefined) else None
            stages = plan(goal, effort, refute=refute, prove=prove and not hopeless)
            verdict = self._race(goal, [stage for stage in stages if isinstance(stage, Refuting) or not hopeless])
            verdict = hopeless if hopeless and isinstance(verdict, Unknown) else verdict
        if not isinstance(verdict, Unknown):
            self._decided[goal] = verdict
        return verdict

    def certify(self, goal: Goal, effort: Effort = Effort.FULL) -> Proof | None:
        """A proof that the kernel accepts, or None. Where the verdict trusts z3, it searches again for one."""
        verdict = self.decide(goal, effort)
        if isinstance(verdict, Proved) and verdict.proof is None:
            verdict = self._race(goal, certification_plan(effort))
            if isinstance(verdict, Proved):
                self._decided[goal] = verdict
        return verdict.proof if isinstance(verdict, Proved) else None

    def delegate(self, subject: object, task: ChildTask) -> object:
        """Runs `task.run(subject)` in a child and returns the result, or `Unknown` if it fails or time runs out."""
        if time.time() >= self.deadline:
            return OUT_OF_TIME
        try:
            self._start(0, subject, task)
            while time.time() < self.deadline:
                for _, answer in self._receive(self.deadline):
                    return answer
            return OUT_OF_TIME
        except RecursionError:
            return TOO_DEEP
        finally:
            self._stop_busy()

    def _race(self, goal: Goal, stages: list[Stage]) -> Verdict:
        """Runs stages in parallel. Returns the verdict of the earliest in the list that has one, however they
        finish."""
        results: dict[int, Verdict] = {
            position: self._failed[goal, stage]
            for position, stage in enumerate(stages)
            if (goal, stage) in self._failed
        }
        second_lane = time.time() + _SECOND_LANE_DELAY
        try:
            while (verdict := _settled(stages, results)) is None:
                now = time.time()
                if now >= self.deadline:
                    decided = (results[key] for key in sorted(results) if not isinstance(results[key], Unknown))
                    return next(decided, OUT_OF_TIME)
                waiting = [key for key in _needed(stages, results) if key not in self._busy.values()]
                for position in waiting[: (_LANES if now >= second_lane else 1) - len(self._busy)]:
                    self._start(position, goal, stages[position])
                for position, result in self._receive(second_lane if now < second_lane else self.deadline):
                    results[position] = result
                    if isinstance(result, Unknown):
                        self._failed[goal, stages[position]] = result
            return verdict
        except RecursionError:
            return TOO_DEEP
        finally:
            self._stop_busy()

    def _start(self, position: int, subject: object, task: ChildTask) -> None:
        child = self._idle.pop(0) if self._idle else Child(self._server, self._inbox)
        self._busy[child] = position
        child.send((subject, task))

    def _receive(self, until: float) -> list[tuple[int, Any]]:
        seconds = min(until, self.deadline) - time.time()
        try:
            child, message = self._inbox.get(timeout=min(max(0, seconds), threading.TIMEOUT_MAX))
        except queue.Empty:
            return []
        position = self._busy.pop(child, None)
        if isinstance(message, Ended):
            child.kill()
            self._idle = [other for other in self._idle if other is not child]
            message = _CRASHED
        elif position is not None:
            self._idle.insert(0, child)
        return [] if position is None else [(position, message)]

    def _stop_busy(self) -> None:
        while self._busy:
            self._busy.popitem()[0].kill()


def _needed(stages: list[Stage], results: dict[int, Verdict]) -> list[int]:
    """The unfinished stages that could still change the answer."""
    first = min((key for key, result in results.items() if not isinstance(result, Unknown)), default=len(stages))
    is_true = isinstance(results.get(first), Proved)
    return [key for key in range(first) if key not in results and not (is_true and isinstance(stages[key], Refuting))]


def _settled(stages: list[Stage], results: dict[int, Verdict]) -> Verdict | None:
    if _needed(stages, results):
        return None
    ordered = [results[key] for key in sorted(results)]
    decided = (result for result in ordered if not isinstance(result, Unknown))
    return next(decided, None) or next((result for result in ordered if result != UNDECIDED), UNDECIDED)
