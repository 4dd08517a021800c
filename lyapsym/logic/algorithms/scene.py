"""The unknowns of one question about a method, and all that is known of them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from math import prod
from typing import Any

from flint import fmpq

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel import terms
from lyapsym.kernel.evaluate import SIGNS_ALLOWED, truth
from lyapsym.kernel.terms import Term, compare, negate
from lyapsym.logic.algorithms.forms import ONE, Key, Real, Vector, key_of, name_of, unit
from lyapsym.logic.algorithms.ratios import Field, Ratio, Scalar, by_powers

MOST_VECTORS = 160


@dataclass
class Fact:
    """That a real is at least 0, or is 0."""

    name: str
    """Its name in a report, and in a certificate too."""
    build: Callable[[], Real]
    is_equation: bool = False
    in_mean: bool = False
    """It holds only of the mean over this step's noise, and that mean is finite."""
    is_centred: bool = False
    """It is a term less its mean, and so is used as it stands."""
    is_strict: bool = False
    needs: tuple[Term, ...] = ()
    """Conditions to prove before it is used."""
    rank: int = 0
    """For the search: 1 for a sharp form that textbooks leave out, -1 for what that one implies, 2 for a name."""

    terms: Sequence[tuple[Scalar, Any, Any]] = ()
    """For a report: weights, each with a real or with two vectors, that add up to it."""

    @cached_property
    def gap(self) -> Real:
        return self.build()


class Scene:
    def __init__(self, field: Field) -> None:
        self.field = field
        self.vectors: list[str] = []
        self.hypotheses: list[Term] = []
        """Conditions on scalars."""
        self.guards: list[Term] = []
        """What must be proved for the formulas to be defined. Each may rest on those before it."""
        self.bases: set[Term] = set()
        """The guards of powers in hypotheses. Their proofs may use no hypothesis that has such a power."""
        self.facts: dict[str, Fact] = {}
        self.branch: tuple[Term, ...] = ()
        """The conditions of the `if`s around the formula in hand."""
        self.is_assuming = False
        self.is_instance = False
        """Whether a hypothesis about every point is now being applied to one point."""
        self.signed: set[str] = set()
        """Values that are never negative."""
        self.random: set[str] = set()
        """The vectors, values and scalar names that depend on the sample or on a random with no finite law."""
        self.noise: dict[str, str] = {}
        """The vectors and values with mean 0, each with its source. Sources are independent."""
        self.variances: dict[str, Scalar] = {}
        """The mean square of such a vector, where it is known."""
        self.moments: dict[str, Callable[[int], Scalar]] = {}
        self.means: dict[str, Real] = {}
        """The values that are means with no closed form, each with a random real that has this mean."""
        self.points: dict[str, Vector] = {}
        """For a report: where the functions are taken, by spec text."""
        self._taken: set[str] = {""}
        self._solved: dict[str, Vector] = {}
        self._signs: dict[Scalar, frozenset[int]] = {}

    def label(self, wanted: str, is_random: bool = False) -> str:
        """A name that nothing else has."""
        wanted = wanted.replace("|", "")
        while wanted in self._taken:
            wanted += "'"
        self._taken.add(wanted)
        if is_random:
            self.random.add(wanted)
        return wanted

    def vector(self, wanted: str, is_random: bool = False) -> Vector:
        if len(self.vectors) == MOST_VECTORS:
            raise Unsupported(f"It has more than {MOST_VECTORS} unknown vectors.")
        self.vectors.append(self.label(wanted, is_random))
        return unit(self.vectors[-1])

    def value(self, wanted: str, is_random: bool = False) -> Real:
        return Real({self.label(wanted, is_random): ONE})

    def add(self, fact: Fact) -> None:
        while fact.name in self.facts:
            fact.name += "'"
        self.facts[fact.name] = fact

    def condition(self, value: Scalar, relation: str) -> Term:
        return compare(self.field.term(value), relation)

    def suppose(self, value: Scalar, relation: str) -> None:
        self.hypotheses.append(self.condition(value, relation))
        for sign in (1, -1):
            allowed = frozenset(sign * s for s in SIGNS_ALLOWED[relation])
            self._signs[sign * value] = self._signs.get(sign * value, allowed) & allowed

    def decides(self, value: Scalar, relation: str) -> bool | None:
        """Whether the value has this relation to 0. None unless it is a number, or a hypothesis gives its sign."""
        if not self.field.names(value):
            return truth(self.condition(value, relation))
        signs, allowed = self._signs.get(value, frozenset({-1, 0, 1})), SIGNS_ALLOWED[relation]
        return True if signs <= allowed else None if signs & allowed else False

    def require(self, condition: Term, is_exact: bool = True) -> None:
        """A hypothesis is true and so defined, which gives the guards that are exactly its own."""
        guard = Term("or", (*map(negate, self.branch), condition)) if self.branch else condition
        is_given = self.is_assuming and is_exact
        # An instance is at a point that may itself be undefined, so no guard may rest on it.
        if (guard.names or not truth(guard)) and not (is_given and self.is_instance):
            (self.hypotheses if is_given else self.guards).append(guard)

    def require_base(self, condition: Term) -> None:
        """The guard of a power whose exponent is no number. That a hypothesis has this power does not give it.

        A spec allows (-1)^k and 0^k at whole k, but a goal of the kernel skips the points where the guard fails.
        """
        count = len(self.guards)
        self.require(condition, is_exact=False)
        self.bases.update(self.guards[count:] if self.is_assuming else ())

    @contextmanager
    def within(self, branch: tuple[Term, ...], is_assuming: bool) -> Iterator[None]:
        before = self.branch, self.is_assuming
        self.branch, self.is_assuming = branch, is_assuming
        try:
            yield
        finally:
            self.branch, self.is_assuming = before

    def equate(self, vanishing: Vector, name: str) -> None:
        """Takes this vector to be 0, by solving for the newest named vector whose coefficient is a number."""
        vanishing = self.solved(vanishing)
        chosen = next((x for x in reversed(self.vectors) if isinstance(vanishing.get(x), fmpq)), None)
        if chosen:
            self._solved[chosen] = unit(chosen) - vanishing.times(1 / vanishing[chosen])
            self._solved = {each: self.solved(value) for each, value in self._solved.items()}
        elif vanishing:
            self.add(Fact(name, lambda: vanishing.square.times(-ONE)))

    def solved(self, vector: Vector) -> Vector:
        is_free = self._solved.keys().isdisjoint(vector)
        return vector if is_free else vector.mapped(lambda x: self._solved.get(x, unit(x)))

    def reduced(self, real: Real) -> Real:
        """The real with the vectors that were solved for replaced by their solutions."""
        if not (stale := [key for key in real if isinstance(key, tuple) and not self._solved.keys().isdisjoint(key)]):
            return real
        products = [(real[a, b], self.solved(unit(a)).dot(self.solved(unit(b)))) for a, b in stale]
        return Real.sum([(ONE, Real((key, x) for key, x in real.items() if key not in stale)), *products])

    def varies(self, value: Scalar) -> bool:
        """Whether it depends on this step's noise."""
        return bool(self.random) and any(self._is_random(key_of(name) or name) for name in self.field.names(value))

    def is_random(self, whole: Real | Vector) -> bool:
        return any(self._is_random(key) or self.varies(value) for key, value in whole.items())

    def _is_random(self, key: Key) -> bool:
        return key in self.random if isinstance(key, str) else not self.random.isdisjoint(key)

    def mean(self, real: Real) -> Real:
        """Puts its mean for each term of which that is known. So the difference is integrable, with mean 0."""
        if not self.random:
            return real
        parts = []
        for key, value in real.items():
            weight, known = self.scalar_mean(value), self._key_mean(key)
            is_known = weight is not None and known is not None
            parts.append((weight, known) if is_known else (value, Real({key: ONE})))
        return Real.sum(parts)  # type: ignore[arg-type]

    def _key_mean(self, key: Key) -> Real | None:
        """The mean of a value or an inner product, where that is known and it is independent of the scalar randoms."""
        parts = [part for part in ((key,) if isinstance(key, str) else key) if part in self.random]
        if not parts or not all(part in self.noise for part in parts):
            return None if parts else Real({key: ONE})
        if len({self.noise[part] for part in parts}) == len(parts):
            return Real()
        return Real.of(self.variances[parts[0]]) if parts[0] in self.variances else None

    def scalar_mean(self, value: Scalar) -> Scalar | None:
        """The mean of a polynomial in the scalar randoms with fixed coefficients. None for any other random value."""
        if not isinstance(value, Ratio) or not self.varies(value):
            return value
        # Any other random factor may depend on these, or have no mean.
        name = min(self.field.names(value) & self.moments.keys(), default=None)
        if name is None:
            return None
        (place,) = self.field.variable(name).places
        parts = [self.field.ratio(part, value.bottom) for part in by_powers(value.top, place)]
        if any(name in self.field.names(part) for part in parts) or None in (means := [*map(self.scalar_mean, parts)]):
            return None
        return sum((mean * self.moments[name](n) for n, mean in enumerate(means)), fmpq(0))

    def centred(self) -> Iterator[Fact]:
        """The inner products with noise whose mean is known."""
        for a in (name for name in self.vectors if name in self.noise and name not in self._solved):
            for b in (
                name for name in self.vectors if name not in self._solved and (name not in self.noise or name >= a)
            ):
                product = unit(a).dot(unit(b))
                if gap := product - self.mean(product):
                    yield Fact(f"the mean of `dot({a}, {b})`", partial(Real, gap), True, True, is_centred=True)

    def namings(self) -> Iterator[Fact]:
        """Where a value or an inner product stands in a coefficient, it is also itself."""
        for name in [atom.term.value for atom in self.field.atoms if atom.op == "var"]:
            if key := key_of(name):
                gap = Real({key: ONE, "": -self.field.variable(name)})
                yield Fact(f"the name {name}", partial(Real, gap), is_equation=True, rank=2)

    def term(self, real: Real) -> Term:
        return terms.add(
            prod([terms.var(name_of(key))] if key else [], start=self.field.term(value)) for key, value in real.items()
        )
