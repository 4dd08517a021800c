"""The attempts that are made on a goal, from cheap to costly, and the child process that makes them."""

import signal
import sys
from dataclasses import dataclass, replace
from importlib import import_module

from lyapsym.kernel.checker import RULES, open_goals
from lyapsym.kernel.evaluate import Point
from lyapsym.kernel.goal import Goal, Proof, Proved, Refuted, Rejected, Unknown, Verdict
from lyapsym.processes import Receive, Send
from lyapsym.prove.atoms import is_transcendental
from lyapsym.prove.breakdown import new_search
from lyapsym.prove.endpoints import rational_sides
from lyapsym.prove.search import CLOCK_SLACK, Effort, Ledger, Method
from lyapsym.prove.solvers import analytically, with_boxes, with_core, with_squares, with_z3
from lyapsym.prove.steps import attempt
from lyapsym.prove.witness import Found, Referee

UNDECIDED = Unknown("no proof and no counterexample was found")
TOO_DEEP = Unknown("the formula is nested too deeply")
_MEMORY_BYTES = 900 * 2**20
_IMPORT_SECONDS = 2
_CROWD = 5
"""From this many bounded variables on, boxes are likelier to succeed than solvers."""
_MOST_VARIABLES_AT_A_GLANCE = 40
"""Beyond this, a search for a witness costs more than a first try at a proof."""


class Undefined(Unknown):
    """The goal cannot be proved, and is refuted only if its conclusion is also false somewhere."""


def _undefined(point: Point) -> Undefined:
    from lyapsym.prove.term_text import spell  # Few goals need the language in the child.

    place = ", ".join(f"{name} = {spell(term)}" for name, term in point.items())
    return Undefined(f"the formula is undefined{' at ' if place else ''}{place}")


@dataclass(frozen=True)
class Proving:
    """A search for a proof, which may come upon a witness."""

    effort: Effort
    seconds: float
    patience: float = 0.1
    solvers: tuple[Method, ...] = ()
    analysis: Method | None = None
    method: Method | None = None
    """The only proof method to try, or None for all."""

    def run(self, goal: Goal, proofs: dict[Goal, Proof] | None = None) -> Verdict:
        search = new_search(self.effort, self.seconds, self.patience, self.solvers, self.analysis)
        referee = Referee(goal)
        search = replace(search, suggest=referee, ledger=Ledger(proofs={} if proofs is None else proofs))
        try:
            proof = attempt(self.method, referee.total, search) if self.method else search.prove(referee.total)
            if proof is None:
                return UNDECIDED if referee.undefined_at is None else _undefined(referee.undefined_at)
            return Proved("z3", None) if open_goals(referee.total, proof) else Proved(method_name(proof), proof)
        except Found as found:
            return Refuted(found.witness)
        except Rejected as error:
            return Unknown(f"the kernel refused a proof: {error}")
        except RecursionError:
            return TOO_DEEP


@dataclass(frozen=True)
class Refuting:
    """A floating-point search for a witness."""

    effort: Effort
    seconds: float
    runs: int
    generations: int

    def run(self, goal: Goal) -> Verdict:
        from lyapsym.prove.refute import find_witness

        witness = find_witness(goal, self.runs, self.generations, checks=self.generations + 30)
        return UNDECIDED if witness is None else Refuted(witness)


Stage = Proving | Refuting

IN_PROCESS = Proving(Effort.TRIVIAL, 0.06, 0.04)
_GLANCE, _LOOK = Refuting(Effort.QUICK, 0.2, 18, 40), Refuting(Effort.NORMAL, 1.5, 48, 250)
_COMB = Refuting(Effort.FULL, 10, 240, 500)
_BRIEF_COVER, _COVER = Proving(Effort.QUICK, 0.2, method=with_boxes), Proving(Effort.NORMAL, 3, method=with_boxes)
_LONG_COVER = Proving(Effort.FULL, 30, method=with_boxes)
_BOTH = (with_squares, with_z3)
_ALGEBRAIC: tuple[Stage, ...] = (
    _GLANCE,
    Proving(Effort.QUICK, 1.3, 0.08, _BOTH),
    _LOOK,
    _COVER,
    Proving(Effort.NORMAL, 2.5, 0.01, (with_squares,)),
    Proving(Effort.NORMAL, 2.5, 0.5, (with_z3,)),
    Proving(Effort.FULL, 12, 0.01, (with_squares,)),
    Proving(Effort.FULL, 12, 2, (with_z3,)),
    _COMB,
    _LONG_COVER,
    Proving(Effort.FULL, 120, 0.1, (with_squares,)),
    Proving(Effort.FULL, 300, 60, (with_z3,)),
)
_TRANSCENDENTAL: tuple[Stage, ...] = (
    _GLANCE,
    Proving(Effort.QUICK, 1.2, 0.08, (), analytically),
    _LOOK,
    _COVER,
    Proving(Effort.NORMAL, 2.5, 0.15, _BOTH, analytically),
    Proving(Effort.FULL, 12, 0.6, _BOTH, analytically),
    _COMB,
    _LONG_COVER,
    Proving(Effort.FULL, 120, 3, _BOTH, analytically),
)


_CERTIFYING: tuple[Stage, ...] = (
    Proving(Effort.QUICK, 2.5, 0.1, (with_core, with_squares), analytically),
    _COVER,
    Proving(Effort.NORMAL, 3, 3, (with_core,), analytically),
    Proving(Effort.FULL, 12, 0.3, (with_core, with_squares), analytically),
)


def plan(goal: Goal, effort: Effort, *, refute: bool, prove: bool) -> list[Stage]:
    """The stages to run on a goal, in order of preference."""
    is_analytic = is_transcendental(*goal.hypotheses, goal.conclusion)
    stages: list[Stage] = []
    for stage in _within(_TRANSCENDENTAL if is_analytic else _ALGEBRAIC, effort):
        if isinstance(stage, Refuting):
            # A glance costs less than the proofs that it shows to be hopeless.
            stages += [stage] if refute or stage is _GLANCE else []
        elif stage.method is with_boxes:
            stages += [stage] if prove and rational_sides(goal) else []
        elif prove:
            stages.append(stage)
        elif with_z3 in stage.solvers and effort is not Effort.QUICK:
            stages.append(replace(stage, solvers=(with_z3,), analysis=None))
    if len(goal.conclusion.names) >= _CROWD and prove and rational_sides(goal):
        stages.insert(1, _BRIEF_COVER)
        stages.sort(key=lambda stage: (stage.effort.value, isinstance(stage, Proving) and not stage.method))
    if len(goal.conclusion.names) > _MOST_VARIABLES_AT_A_GLANCE:
        stages[:2] = stages[1::-1]
    return stages


def certification_plan(effort: Effort) -> list[Stage]:
    return _within(_CERTIFYING, effort)


def _within(stages: tuple[Stage, ...], effort: Effort) -> list[Stage]:
    allowed = [stage for stage in stages if stage.effort.value <= effort.value]
    return [stage if stage.seconds <= effort.value else replace(stage, seconds=effort.value) for stage in allowed]


_METHODS = (
    ("taylor_models", "Taylor models on boxes"),
    ("analytic", "analysis with interval arithmetic"),
    ("positivstellensatz", "sum of squares"),
    ("semidefinite", "sum of squares"),
    ("cells.cells", "cell decomposition"),
    ("roots.univariate", "root isolation"),
    ("algebra.compute", "evaluation"),
    ("algebra.identity", "algebra"),
    ("algebra.quadratic", "algebra"),
)


def method_name(proof: Proof) -> str:
    """The name that a report gives to a proof, after the most advanced kind of rule that it uses."""
    used, stack = set(), [proof]
    while stack:
        step = stack.pop()
        used.add(f"{RULES[step.rule]}.{step.rule}")
        stack.extend(step.premises)
    return next((name for mark, name in _METHODS if any(mark in rule for rule in used)), "signs")


def serve(receive: Receive, send: Send) -> None:
    """The child's loop: runs each task that it receives. The process dies if one far overruns its time or memory."""
    import_module("lyapsym.prove.refute")  # The first stage needs it, and the parent is still busy.

    if sys.platform == "linux":
        import resource

        _, hard = resource.getrlimit(resource.RLIMIT_DATA)
        resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_BYTES if hard < 0 else min(hard, _MEMORY_BYTES), hard))
    while True:
        subject, task = receive()
        if sys.platform != "win32":
            signal.setitimer(signal.ITIMER_PROF, CLOCK_SLACK * task.seconds + _IMPORT_SECONDS)
        send(task.run(subject))
