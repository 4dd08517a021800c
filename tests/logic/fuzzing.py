"""Changes a valid step, its premises and its spec at random. What the rule still accepts is tried on real runs."""

import os
from contextlib import suppress
from functools import lru_cache

import numpy as np

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel.goal import Effort, Unknown
from lyapsym.language.problem import SpecError
from lyapsym.logic.theorem import RULES
from lyapsym.tactics.searched_evidence import SearchedEvidence
from tests.kernel.counterexamples import sample
from tests.kernel.floats import Floats
from tests.logic.changes import Changes, Use, mapped, use_of
from tests.logic.world import Beyond

SCALE = int(os.environ.get("LYAPSYM_FUZZ", 1))
_MALFORMED = (ArithmeticError, AssertionError, AttributeError, LookupError, RecursionError, TypeError, ValueError)
"""The reader of certificates takes these for refusals too."""


class Glance(SearchedEvidence):
    """Most changed steps are false, so little effort goes into a goal, and none if floats break it."""

    def decide(self, goal, effort, refute=True, prove=True):
        if not refute and goal not in self.proved and _seems_false(goal):
            return Unknown("It fails in floats.")
        return super().decide(goal, Effort.TRIVIAL if effort is Effort.TRIVIAL else Effort.QUICK, refute, prove)


@lru_cache(maxsize=4096)
def _seems_false(goal):
    with np.errstate(all="ignore"), suppress(OverflowError):
        floats = Floats(sample([goal]))
        return (floats.breaks(goal) & ~floats.in_doubt).any()
    return False


def _made(use, context):
    return RULES[use.rule](context, *mapped(use.data, lambda x: _made(x, context) if isinstance(x, Use) else x))


def fuzz(bench, theorem, count, generator, may_change_spec=True):
    """Fails on a false statement. Counts the changed steps that were accepted and tried, and goes on for the first."""
    bench.evidence.__class__ = Glance
    change = Changes(generator, [*map(use_of, bench.context.theorems.values())])
    accepted = [(bench.spec, use_of(theorem))]
    first, seen, benches, tried = list(accepted), set(accepted), {bench.spec: bench}, 0
    for done in range(10 * count):
        if done >= count and (tried or not may_change_spec):
            break
        spec, use = generator.choice(generator.choice([first, accepted]))
        for _ in range(generator.choice([1, 1, 2])):
            if may_change_spec and (not use.data or generator.random() < 0.3):
                spec = change.spec(spec)
            else:
                use = change.use(use)
        if (spec, use) in seen:
            continue
        seen.add((spec, use))
        try:
            if spec not in benches:
                benches[spec] = bench.about(spec)
            theorem = _made(use, benches[spec].context)
        except (Unsupported, SpecError, *_MALFORMED):
            continue
        accepted.append((spec, use))
        try:
            passed = benches[spec].trials(theorem.statement)
        except Beyond:
            continue
        except Exception as error:
            raise AssertionError(f"It has no meaning: {spec}\n{use}") from error
        assert passed.all(), f"It is false: {spec}\n{use}\n{theorem.statement}"
        tried += bool(passed.size)
    return tried
