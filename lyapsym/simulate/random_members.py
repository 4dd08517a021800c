"""Random members of function classes.

A member is `sum_i c_i * s^2 * h(u_i/s)`, where u is the offset from the minimizer in randomly turned axes, the c_i
are spread over the curvatures that the classes allow, s is a width, and h is one of a few profiles.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lyapsym.simulate.tape import Array, Operation

Classes = Mapping[str, Sequence[float]]
"""The constants of each class, by its name."""

_ROUNDING = 1 + 1e-9
_GROWTH = ("strongly_convex", "one_point_convex", "quadratic_growth", "pl")


@dataclass(frozen=True)
class Profile:
    """An even function with h(0) = 0 and |h''| <= 1."""

    name: str
    formula: str
    value: Callable[[Array], Array]
    slope: Callable[[Array], Array]
    least_curvature: float
    least_secant: float
    """A lower bound of h'(u)/u, and of h'(u)^2/(2 h(u))."""
    greatest_slope: float = np.inf


def _ripple(name: str, formula: str, bowl: float, ripple: float, secant: float) -> Profile:
    return Profile(
        name,
        formula,
        lambda u: bowl * u * u / 2 + 2 * ripple * np.sin(u / 2) ** 2,
        lambda u: bowl * u + ripple * np.sin(u),
        bowl - abs(ripple),
        secant,
    )


PROFILES = (
    _ripple("quadratic", "u^2/2", 1, 0, 1),
    _ripple("convex rippled bowl", "u^2/3 + (1 - cos(u))/3", 2 / 3, 1 / 3, 0.45),
    _ripple("non-convex rippled bowl", "u^2/5 + 3*(1 - cos(u))/5", 0.4, 0.6, 0.13),
    _ripple("flat-bottomed bowl", "u^2/4 - (1 - cos(u))/2", 0.5, -0.5, 0),
    Profile(
        "pseudo-Huber loss",
        "sqrt(1 + u^2) - 1",
        lambda u: u * u / (np.sqrt(1 + u * u) + 1),
        lambda u: u / np.sqrt(1 + u * u),
        0,
        0,
        1,
    ),
)


@dataclass(frozen=True)
class Member:
    profile: Profile
    curvatures: Array
    width: float
    centre: Array
    mirror: Array
    """The unit normal of the reflection that turns the axes."""

    @property
    def description(self) -> str:
        low, high = self.curvatures.min(), self.curvatures.max()
        weights = f"c_i from {low:.3g} to {high:.3g}" if low < high else f"c_i = {high:.3g}"
        return (
            f"a {self.profile.name}: the sum of c_i*s^2*h(u_i/s) over turned axes u about the minimizer, "
            f"with h(u) = {self.profile.formula}, {weights} and s = {self.width:.3g}"
        )

    def turned(self, offsets: Array) -> Array:
        return offsets - 2 * (offsets @ self.mirror)[..., None] * self.mirror

    def value(self, points: Array) -> Array:
        return self.width**2 * self.profile.value(self.turned(points - self.centre) / self.width) @ self.curvatures

    def gradient(self, points: Array) -> Array:
        slopes = self.profile.slope(self.turned(points - self.centre) / self.width)
        return self.turned(self.width * self.curvatures * slopes)

    @property
    def operation(self) -> Operation:
        """The member as an operation of a tape, which takes the point as one column."""
        return Operation(
            lambda at: self.value(at[..., 0])[..., None, None],
            lambda _, adjoint, result, at: adjoint * self.gradient(at[..., 0])[..., None],
        )

    def probes(self, generator: np.random.Generator) -> Array:
        """Points at every scale, along the flattest and the steepest axis and in random directions."""
        size = len(self.centre)
        axes = np.arange(size) == np.array([self.curvatures.argmin(), self.curvatures.argmax()])[:, None]
        directions = np.vstack([self.turned(axes * 1.0), generator.standard_normal((6, size)) / np.sqrt(size)])
        radii = self.width * np.concatenate([np.geomspace(1e-3, 1e5, 81), np.arange(1, 12, 0.25)])
        return self.centre + (radii[:, None, None] * directions).reshape(-1, size)

    def meets_inequalities(self, classes: Classes, points: Array) -> bool:
        """Whether the member meets, at these points, the inequalities of the classes that speak of the domain alone."""
        value, slope, offset = self.value(points), self.gradient(points), points - self.centre
        steepness, outward, distance = (slope * slope).sum(-1), (slope * offset).sum(-1), (offset * offset).sum(-1)
        sides: dict[str, Callable[..., Any]] = {
            "star_convex": lambda: (value, outward),
            "linearizable": lambda c: (value, c * outward),
            "one_point_convex": lambda mu: (mu * distance, outward),
            "quadratic_growth": lambda mu: (mu * distance / 2, value),
            "pl": lambda mu: (2 * mu * value, steepness),
            "kl": lambda alpha, theta: (alpha * value ** (1 + theta), steepness),
        }
        pairs = [sides[name](*constants) for name, constants in classes.items() if name in sides]
        return all(np.all(smaller <= larger * _ROUNDING) for smaller, larger in pairs)


def candidates(classes: Classes, centre: Array, generator: np.random.Generator) -> Iterator[Member]:
    """Members of the classes that speak of the whole space, the most anisotropic first."""
    growth = max((classes[name][0] for name in _GROWTH if name in classes), default=0.0)
    limits = [classes[name][0] for name in ("smooth", "generalized_smooth") if name in classes]
    for spread in (0.05, 0.4, 1.0):
        for choice in generator.permutation(2 * len(PROFILES)):
            profile = PROFILES[choice % len(PROFILES)]
            if profile.least_curvature < 0 and classes.keys() & {"convex", "strongly_convex"}:
                continue
            share = profile.least_curvature if "strongly_convex" in classes else profile.least_secant
            # Where the profile flattens out, only a domain can make it grow enough, and the probes will tell.
            low = growth / share if share > 0 else np.inf if "strongly_convex" in classes else 4 * growth
            high = min(limits, default=max(4 * low, 1.0) * np.exp(generator.uniform(-1.3, 1.3)))
            if not (low <= high < np.inf and high > 0):
                continue
            low = max(low, spread * high) if spread > 0.05 or not growth else low
            curvatures = generator.permutation(np.geomspace(high, low, len(centre)))
            width = generator.uniform(0.1, 0.5)
            if "lipschitz" in classes:
                width = classes["lipschitz"][0] / (profile.greatest_slope * np.linalg.norm(curvatures))
            mirror = generator.standard_normal(len(centre))
            if width > 0:
                yield Member(profile, curvatures, width, centre, mirror / np.linalg.norm(mirror))
