"""The report's derived formulas against quadrature and differences. Each function returns the faults at a point."""

from tests.hunt.numeric import Point, Undefined, mp
from tests.hunt.obligations import time_slices
from tests.hunt.reading import entries
from tests.hunt.terms import BeyondReach, ordered

_STEP = mp.mpf(10) ** -60


def _tests(term):
    return [part.args[0] for part in ordered([term]) if part.op == "if"]


def against_quadrature(statements, point):
    slices = time_slices(statements.integrand, statements.domain, point)
    integral = slices.sum()
    if not max(slices[0], slices[-1]) <= 1e-12 * integral:
        raise BeyondReach("a slow tail")
    tolerance = (5e-3 if _tests(statements.integrand) else 1e-7) * integral + 1e-12
    is_wrong = abs(integral - point(statements.instance.function("Phi"))) > tolerance
    return [f"Phi is not the integral of g(R), {integral}, at {point}"] * is_wrong


def _differences(term, point, coordinates):
    if any(point(test) == 0 for test in _tests(term)):
        raise BeyondReach("a difference across a kink")
    return {s: (point.moved({s: point(s) + _STEP})(term) - point(term)) / _STEP for s in coordinates}


def _differ(terms, point, expected):
    try:
        return any(abs(point(a) - b) > 1e-25 * (1 + abs(b)) for a, b in zip(terms, expected, strict=True))
    except Undefined:
        return True


def gradient_against_differences(instance, name, printed, point):
    slopes = Point(_differences(instance.function(name), point, instance.coordinates))
    expected = [slopes(entry) for block in instance.variables for entry in entries(block.value)]
    is_wrong = _differ(entries(instance.read(printed)), point, expected)
    return [f"grad({name}) is not the limit of differences at {point}"] * is_wrong


def hessian_against_differences(instance, printed, point):
    """The first row of the Hessian by which A2 is judged, against differences of the printed gradient."""
    expected = _differences(entries(instance.read(printed))[0], point, instance.coordinates).values()
    is_wrong = _differ(instance.hessian(instance.function("Phi"))[0], point, expected)
    return [f"hess(Phi) is not the limit of differences at {point}"] * is_wrong
