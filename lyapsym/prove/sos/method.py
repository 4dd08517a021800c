"""Tries identities of growing size, cheapest first, within a budget of work."""

import heapq
from collections.abc import Iterator
from itertools import count, islice

import numpy as np

from lyapsym.kernel.goal import Goal, Proof, Rejected
from lyapsym.kernel.positivstellensatz import ring_of
from lyapsym.prove.search import Effort, Search
from lyapsym.prove.sos.blocks import Block, Layouts, entry_count
from lyapsym.prove.sos.certificate import Square, prove_with, squares_of
from lyapsym.prove.sos.charts import magnitudes, relevant, with_slacks
from lyapsym.prove.sos.faces import smaller_face
from lyapsym.prove.sos.matrices import with_matrices
from lyapsym.prove.sos.program import Program, assemble
from lyapsym.prove.sos.regions import Geometry, TooLarge
from lyapsym.prove.sos.rounding import exact_grams
from lyapsym.prove.sos.semidefinite import scale, solve
from lyapsym.prove.sos.system import System, read_systems

Task = Iterator[float | list[Square]]
"""Yields the cost of its next step before it takes it, and yields the squares of any identity that it finds."""

_BUDGETS = {Effort.TRIVIAL: 0.0, Effort.QUICK: 0.25, Effort.NORMAL: 2.5, Effort.FULL: 40.0}
"""In units of about one CPU second."""
_MAX_STEP = 12.0
_MAX_REDUCTIONS = 8
_MAX_NESTING = 2


def prove_by_squares(goal: Goal, search: Search, nesting: int = 0) -> Proof | None:
    ring = ring_of(goal)
    try:
        systems = read_systems(goal, ring)
    except Rejected:
        return None

    def rest(subgoal: Goal, search: Search) -> Proof | None:
        if nesting == _MAX_NESTING or subgoal == goal:
            return None
        return prove_by_squares(subgoal, search.within(Effort.QUICK), nesting + 1)

    for system, squares in _identities(systems, search):
        if proof := prove_with(goal, ring, system, squares, search, rest):
            return proof
    return None


def _identities(systems: list[System], search: Search) -> Iterator[tuple[System, list[Square]]]:
    """The task that goes next is the one that will have spent least."""
    ticket = count()
    queue = []
    for system in (with_matrices(relevant(system)) for system in systems[:4]):
        for chart in filter(None, (system, with_slacks(system))):
            layouts, seen = Layouts(Geometry(chart)), set[object]()
            for plans in (_hulls(layouts), _simplices(layouts), _with_denominators(layouts)):
                queue.append((0.0, next(ticket), 0.0, chart, _attempts(chart, plans, seen, search)))
    budget = _BUDGETS[search.effort]
    while queue and not search.exhausted():
        spent, _, cost, chart, task = heapq.heappop(queue)
        if cost > min(budget, _MAX_STEP):
            continue
        budget -= cost
        step = next(task, None)
        if isinstance(step, list):
            yield chart, step
            step = spent
        if step is not None:
            heapq.heappush(queue, (spent + step, next(ticket), step, chart, task))


def _hulls(layouts: Layouts) -> Iterator[list[Block]]:
    geometry = layouts.geometry
    for support in islice(geometry.closures(np.zeros((1, geometry.size), dtype=np.int64)), 4):
        region = geometry.hull(support)
        if geometry.size > 4:
            yield layouts.blocks(region, rich=False, local=True)
        yield layouts.blocks(region, rich=False)
        yield layouts.blocks(region, rich=True)


def _simplices(layouts: Layouts) -> Iterator[list[Block]]:
    geometry = layouts.geometry
    for extra in range(0, 14, 2):
        for boxed in (True, False):
            region = geometry.simplex(geometry.target, extra, boxed)
            yield layouts.blocks(region, rich=False)
            yield layouts.blocks(region, rich=True)


def _with_denominators(layouts: Layouts) -> Iterator[list[Block]]:
    geometry = layouts.geometry
    for multiplier in geometry.denominators():
        for support in islice(geometry.closures(multiplier), 2):
            yield layouts.blocks(geometry.hull(support), rich=True)


def _attempts(system: System, plans: Iterator[list[Block]], seen: set[object], search: Search) -> Task:
    try:
        for blocks in plans:
            yield 0.001 + 2e-5 * entry_count(blocks)
            if not _is_new(blocks, seen, "laid out"):
                continue
            program = assemble(system, blocks)
            if program and _is_new(program.blocks, seen, "pruned"):
                yield from _solutions(system, program, search)
    except TooLarge:
        return


def _is_new(blocks: list[Block], seen: set[object], stage: str) -> bool:
    signature = stage, frozenset((block.fact.indices, str(block.basis)) for block in blocks)
    known = signature in seen
    seen.add(signature)
    return not known


def _cost(program: Program) -> float:
    triangles = np.array([size * (size + 1) / 2 for size in program.sizes])
    dense = (triangles**3).sum() + len(program.monomials) * (triangles**2).sum() + len(program.monomials) ** 3
    return float(0.003 + 1e-5 * len(program.rows) + 3e-7 * (triangles**2).sum() + 3e-10 * dense)


def _solutions(system: System, program: Program | None, search: Search) -> Task:
    sizes = magnitudes(system)
    for _ in range(_MAX_REDUCTIONS):
        if program is None:
            return
        yield _cost(program)
        scaled = scale(program, sizes)
        solution = solve(scaled, search.exhausted)
        if not solution.margin > -1e-6 or search.exhausted():
            return
        if solution.margin > 1e-11 and (grams := exact_grams(scaled, solution)):
            if squares := squares_of(system, program.blocks, grams):
                yield squares
                return
        blocks = smaller_face(system, scaled, solution)
        program = assemble(system, blocks) if blocks else None
