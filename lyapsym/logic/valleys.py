"""The rules that enclose the least value of one loss: near a point, and then on the whole space."""

from dataclasses import dataclass, replace

import numpy as np
import sympy
from flint import arb
from sympy import Expr, S

from lyapsym.calculus.conditions import Statement, at_most
from lyapsym.calculus.derivatives import Derivative
from lyapsym.calculus.simplify import expand
from lyapsym.kernel.goal import Effort
from lyapsym.logic.balls import ball_of, confirm, precision
from lyapsym.logic.enclosed_minimum import named
from lyapsym.logic.findings import every
from lyapsym.logic.intervals import EPSILON, Array, norms, spectrum, up
from lyapsym.logic.loss import Loss
from lyapsym.logic.one_loss import Least, Undercut
from lyapsym.logic.theorem import Premises, Theorem, insist, rule
from lyapsym.report.model import Witness

Field = tuple[tuple[int, int, Expr], ...]
"""An affine field, as terms (i, j, c): coordinate i moves at c times coordinate j, or at c if j is past the last."""


@dataclass(frozen=True, kw_only=True)
class Valley(Least):
    """Within `radius` of `centre`, which is inside the domain, 0 <= F - F* <= |grad F|^2/(2 m) for the value F*.

    There each mean H of Hessians has m <= H + C <= L, for a matrix C with |C grad F| <= leak |grad F|.
    """

    centre: tuple[float, ...]
    radius: arb
    m: arb
    L: arb
    leak: arb


def point_of(loss: Loss, point: tuple[Expr, ...]) -> Array:
    """The point as an array of one row of floats, each with a relative error of at most EPSILON."""
    insist(len(point) == len(loss.axes) and all(x.is_Rational for x in point), "a number for each coordinate")
    return np.array([[x.p / x.q for x in point]])


def _is_symmetry(loss: Loss, field: Field) -> bool:
    rates, factors = dict.fromkeys(loss.axes, S.Zero), [*loss.axes, S.One]
    for i, j, scale in field:
        insist(min(i, j) >= 0 and scale.is_Rational, "an affine field")
        rates[loss.axes[i]] += scale * factors[j]
    change = expand(Derivative(rates)(loss.margins.formula.value))
    return change == 0 or (loss.is_sampled and expand(loss.model.mean(change)) == 0)


def _along_orbits(
    loss: Loss, centre: Array, radius: float, bends: Array, fields: tuple[Field, ...]
) -> tuple[Array, arb]:
    """C = U U', where the columns of U are mixtures of the fields at the centre, and the leak.

    The gradient is orthogonal to those mixtures where it is taken, which differ from U by at most `drift`.
    """
    size = len(centre)
    insist(len(fields) < size and all(_is_symmetry(loss, field) for field in fields), "symmetries of the loss")
    maps, extended = np.zeros((2, size, size + 1, len(fields))), np.append(centre, 1)
    for k, field in enumerate(fields):
        insist(len({term[:2] for term in field}) == len(field), "each term of a field once")
        for i, j, scale in field:
            maps[:, i, j, k] = float(scale), abs(float(scale))
    there = np.einsum("ijk,j->ik", maps[0], extended)
    confirm(np.isfinite(there).all() and np.isfinite(bends).all(), "the symmetries at the centre")
    mixing = np.linalg.pinv(there) @ np.linalg.qr(there)[0] * abs(np.linalg.eigvalsh(bends)[len(fields)]) ** 0.5
    frame, sizes, rounding = there @ mixing, maps[1] @ abs(mixing), 2 * (size + 4) * EPSILON
    drift = up(radius * norms(sizes[:, :-1].ravel()) + rounding * norms(extended) * norms(sizes.ravel()), 4 * size)
    error = up(rounding * norms(frame.ravel()) ** 2)
    squares = spectrum(frame.T @ frame)
    confirm(squares.low > up(error + drift * drift), "independent symmetries")
    return frame @ frame.T, (arb(squares.high) + error).sqrt() * drift + error


@rule
def valley(
    premises: Premises,
    point: tuple[Expr, ...],
    radius: Expr,
    fields: tuple[Field, ...],
    claims: tuple[Expr, Expr, Expr],
) -> Valley:
    """Let F be strongly convex on the ball, with |grad F| < m*radius at the point. Then it has one minimiser there, at
    most |grad F|/m away and at most |grad F|^2/(2m) lower. `claims` are the ends of its value, and that distance.

    If F is constant along the fields, this is so of G(w) = F(w) + (w - a)'C(w - a)/2, for each a in a smaller ball.
    At its minimiser grad F lies in the range of C and is nearly orthogonal to it, so both terms have the gradient 0.
    Hence the least value of G does not depend on a, and G(a) = F(a).
    """
    loss, (low, high, distance) = premises.context.loss, claims
    premises.require(loss.smooth)
    with precision(), np.errstate(all="ignore"):
        centre, size = point_of(loss, point), ball_of(radius)
        radii, rounding = np.array([up(float(size))]), float(EPSILON * norms(centre[0]))
        confirm(size > rounding and loss.holds(centre, radii)[0], "the ball lying in the domain")
        bends, (value, gradient, error) = loss.bends(centre, radii), loss.at(centre)
        shift, leak = _along_orbits(loss, centre[0], radii[0], bends.middle[0], fields) if fields else (0.0, arb(0))
        ends = bends.eigenvalues(shift)
        m, top, slope = arb(ends.low[0]), arb(ends.high[0]), arb(norms(gradient[0])) + error[0]
        inner = (m * size - slope) / (m + top) if fields else size
        confirm(m > 0 and slope < m * inner and slope / m + rounding <= ball_of(distance), "a minimiser in the ball")
        confirm(ball_of(low) <= value.low[0] - slope * slope / (2 * m) and ball_of(high) >= value.high[0], "its value")
    claimed = low, high, loss.margins.is_quadratic, point, distance, not fields
    return Valley(*claimed, centre=tuple(centre[0]), radius=inner, m=m, L=top, leak=leak)


@rule
def convex_valley(premises: Premises, theorem: Theorem[Valley]) -> Valley:
    """A local minimum of a convex function is its infimum."""
    premises.require(premises.context.loss.terms.convex)
    return replace(theorem.statement, is_global=True)


@rule
def infimum(
    premises: Premises, low: Expr, point: tuple[Expr, ...], high: Expr, *, effort: Effort = Effort.NORMAL
) -> Least:
    """F is at least `low` wherever it is defined, and at most `high` at a point. The infimum need not be attained."""
    context, loss = premises.context, premises.context.loss
    insist(low.is_Rational, "a rational bound")
    premises.require(loss.smooth)
    with precision(), np.errstate(all="ignore"):
        there = point_of(loss, point)
        confirm(loss.holds(there, np.zeros(1))[0] and ball_of(high) >= loss.at(there)[0].high[0], "a value that low")
    label, terms = "a lower bound of the loss", sympy.Add.make_args(loss.margins.value - low)
    if loss.is_sampled:
        termwise = every(loss.terms.prove(at_most(0, term), label) for term in terms) if len(terms) > 1 else None
        premises.require(termwise or loss.terms.prove(at_most(low, loss.margins.value), label))
    else:
        written = context.objective.written
        premises.prove([guard.condition for guard in written.guards], at_most(low, written.value), label, effort)
    return Least(low, high, True)


@rule
def undercut(premises: Premises, point: tuple[Expr, ...]) -> Undercut:
    """The loss less the stated minimum is negative on a ball about the floats that are nearest to the point."""
    loss = premises.context.loss
    premises.require(loss.smooth)
    with np.errstate(all="ignore"):
        there = point_of(loss, point)
        radii = EPSILON * norms(there)
        top = loss.highest(there, radii)[0]
        confirm(loss.holds(there, radii)[0] and top < 0, "a value below the minimum")
    failure = f"There the loss is about {-top:.2g} below the stated minimum."
    return Undercut(Witness(named(premises.context, point), failure))


@rule
def enclosed_start(premises: Premises, theorem: Theorem[Least], bound: Expr) -> Statement:
    """F less its infimum is at most `bound` at the start, by the enclosure of both."""
    context, least = premises.context, theorem.statement
    insist(
        context.is_shifted and least.is_global and not context.problem.domain, "an unknown minimum on the whole space"
    )
    insist(context.start.point, "a start that is one point")
    with precision(), np.errstate(all="ignore"):
        start = context.loss.start
        top = context.loss.highest(start.middle[None], norms(start.radius[None]))[0]
        confirm(arb(top) <= ball_of(least.low + bound), "the value at the start")
    assert context.start.point
    return Statement((), at_most(context.model.at(context.objective.value, context.start.point), bound))
