"""Tries identities of growing size in several coordinates, cheapest first, within a budget of work."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from lyapsym.kernel.goal import Goal, Proof, Rejected
from lyapsym.kernel.positivstellensatz import ring_of_facts
from lyapsym.prove.refute import find_witness
from lyapsym.prove.search import Effort, Search
from lyapsym.prove.sos.blocks import Block, entry_count
from lyapsym.prove.sos.charts import centred, simplified, symmetric_part, with_residuals, with_slacks
from lyapsym.prove.sos.circuits import prove_by_means
from lyapsym.prove.sos.exact_grams import exact_grams
from lyapsym.prove.sos.exponents import Geometry, TooLarge
from lyapsym.prove.sos.facial_reduction import smaller_face
from lyapsym.prove.sos.facts import System
from lyapsym.prove.sos.identity import identity_of, prove_with
from lyapsym.prove.sos.interior import most_interior
from lyapsym.prove.sos.layouts import Layouts
from lyapsym.prove.sos.matrices import with_matrices
from lyapsym.prove.sos.plans import PLANS, Plan
from lyapsym.prove.sos.program import Program, assemble
from lyapsym.prove.sos.reading import lifted_systems, read_systems
from lyapsym.prove.sos.scaling import scale
from lyapsym.prove.sos.schedule import Branch, Step, Task, identities
from lyapsym.prove.sos.units import magnitudes

_MAX_ENTRIES = 6_000_000
"""The most entries in the dense matrix of a program, which bounds its memory to some 400 MB."""
_MAX_REDUCTIONS = 10
_MAX_VARIABLES = 64


def prove_by_squares(goal: Goal, search: Search) -> Proof | None:
    if len(ring_of_facts(goal).atoms) > _MAX_VARIABLES:
        return None
    start = search.ledger.work
    # Overflow in floating point only loses a candidate.
    with suppress(Rejected), np.errstate(all="ignore"):
        if proof := prove_by_means(goal, search):
            return proof
        for identity in identities(_starts(goal, search), search):
            # What an identity leaves may be no easier than the goal, so it must not take all the work.
            limit = min(search.work_limit, 2 * search.ledger.work - start + Effort.QUICK.value)
            if proof := prove_with(goal, identity, replace(search, work_limit=limit)):
                return proof
    return None


def _starts(goal: Goal, search: Search) -> Task:
    systems = read_systems(goal)
    terms = systems[0].size
    yield Step(1e-3 + 2e-5 * terms)
    yield from (Branch(0, 1, _charts(system, terms, 1, search)) for system in systems)
    yield Branch(0.01, 0.5, _doubt(goal, terms, search))
    yield Step(2e-3 + 2e-5 * terms)
    for system, handicap in zip(lifted_systems(goal), (1, 2), strict=False):
        if len(system.pivot.polynomial) < 0.8 * len(systems[0].pivot.polynomial):
            yield Branch(0.01 * handicap, 1, _charts(system, terms, handicap, search))


def _doubt(goal: Goal, terms: int, search: Search) -> Task:
    """Looks briefly for a counterexample, since a guessed lemma may be false and would use up the whole budget."""
    yield Step(0.03 + 2e-5 * terms)
    witness = find_witness(goal, 18, 40, checks=10)
    if witness is not None:
        search.suggest(witness)
        raise Rejected("the goal is false")


def _charts(system: System, terms: int, handicap: float, search: Search) -> Task:
    """Starts a branch for each choice of coordinates and each plan. Systems with fewer terms get more of the work."""
    curved = sum(fact.polynomial.total_degree() > 1 for fact in system.inequalities)
    changing = 2e-3 + 2e-7 * system.size * system.context.nvars() ** 2
    yield Step(1e-4 * curved * len(system.inequalities) + 5e-5 * system.size + changing)
    system = with_matrices(simplified(system))
    charts: list[tuple[Callable[[System], System | None], float]] = [
        (lambda system: system, 0),
        (symmetric_part, 2e-3),
        (with_slacks, changing),
        (with_residuals, changing),
        (centred, 0.02 + 2e-5 * terms * system.context.nvars() ** 2),
    ]
    known = set()
    for change, work in charts:
        yield Step(work)
        chart = change(system)
        if chart and (signature := frozenset(map(str, chart.polynomials))) not in known:
            known.add(signature)
            share = handicap * min(max(chart.size / terms, 0.3), 3)
            layouts, seen = Layouts(Geometry(chart)), set[object]()
            delay = share * (0.01 + 1e-4 * chart.size)
            for plan, factor in PLANS:
                yield Branch(delay * (factor - 1), share * factor, _attempts(layouts, plan, seen, search))


def _attempts(layouts: Layouts, plan: Callable[[Layouts], Plan], seen: set[object], search: Search) -> Task:
    """Solves each layout of a plan. Making one is charged after it is solved, so that only larger ones are delayed."""
    system, before, swell = layouts.system, layouts.work, _swell(layouts.system)
    for blocks in plan(layouts):
        laid_out = layouts.work - before
        if blocks and _is_new(blocks, seen, "laid out"):
            terms = sum(entry_count([block]) * (2 + swell * len(block.fact.polynomial)) for block in blocks)
            yield Step(2e-4 + 2e-6 * terms, urgency=0.3)
            program = assemble(system, blocks)
            if program and _is_new(program.blocks, seen, "pruned"):
                yield from _solutions(system, program, search)
        yield Step(laid_out, urgency=0.4)
        before = layouts.work


def _swell(system: System) -> float:
    """A guess at how many terms a monomial has in normal form."""
    return 1 + sum(len(equality.polynomial) for equality in system.equalities) / 2


def _is_new(blocks: list[Block], seen: set[object], stage: str) -> bool:
    signature = stage, frozenset((block.fact.indices, str(block.basis)) for block in blocks)
    known = signature in seen
    seen.add(signature)
    return not known


def _cost(program: Program) -> float:
    sizes, width = np.array(program.sizes, dtype=float), entry_count(program.blocks)
    if len(program.monomials) * width > _MAX_ENTRIES:
        raise TooLarge
    rows = min(len(program.monomials), width)
    step = 2e-4 * len(set(program.sizes)) + rows * (8e-9 * width + 1e-10 * (sizes**3).sum() + 1e-10 * rows * width)
    return float(3e-6 * len(program.rows) + 14 * step)


def _solutions(system: System, program: Program | None, search: Search) -> Task:
    """Solves the program. While its solutions have no interior, solves it again on the face that holds them."""
    sizes = magnitudes(system)
    for reductions in range(_MAX_REDUCTIONS):
        if program is None:
            return
        yield Step(_cost(program), urgency=8 if reductions else 1.5)
        scaled = scale(program, sizes)
        solution = most_interior(scaled.matrix, program.sizes, lambda: search.remaining() <= 0)
        if solution is None:
            return
        grams = exact_grams(scaled, solution) if solution.margin > 1e-12 else None
        if grams and (identity := identity_of(system, program.blocks, grams)):
            yield identity
            return
        yield Step(_cost(program) / 2, urgency=8)
        blocks = smaller_face(scaled, solution)
        program = assemble(system, blocks) if blocks else None
