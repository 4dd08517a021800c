"""What each check says of a single point, from the table in docs/command.md."""

from tests.hunt.grammar.syntax import parsed

_SLOPE = "dot(grad(F), grad(F))"
_EVERYWHERE = {
    "convex": "0 <= lambda_min(hess(F))",
    "strongly_convex": "c <= lambda_min(hess(F))",
    "lipschitz": f"{_SLOPE} <= c^2",
    "smooth": "max(lambda_max(hess(F)), -lambda_min(hess(F))) <= c",
}
_ON_THE_DOMAIN = {
    "star_convex": "F <= dot(stack(grad(F)), offset)",
    "linearizable": "F <= c*dot(stack(grad(F)), offset)",
    "one_point_convex": "c*dot(offset, offset) <= dot(stack(grad(F)), offset)",
    "quadratic_growth": "c*dot(offset, offset)/2 <= F",
    "pl": f"2*c*F <= {_SLOPE}",
}


def _where(condition, statement):
    return f"if({condition}, if({statement}, 1, 0), 1) == 1"


def _rising(name):
    return f"0 <= {name}(z) <= {name}(2*z + 1/8)"


def _replaced(node, values):
    if isinstance(node, tuple):
        return node[0], *(_replaced(part, values) for part in node[1:])
    return values.get(node, node) if isinstance(node, str) else node


def _unless_zero(text):
    """Nothing is asked of a rate, or of a potential's slope, at a minimiser."""
    return "if", parsed("F == 0"), parsed("1 == 1"), parsed(text)


def statements(spec):
    """For each check, conditions that it implies at each point of the domain, and each `t` > 0 and `z` >= 0."""
    here, is_shifted = ", ".join(spec.formals("R")) or "0", spec.lines["minimum"] == ["unknown"]
    batch = spec.lines["batch"][0] if spec.lines["batch"] else parsed("1")
    texts = {
        "objective": [
            *["F >= 0"] * (not is_shifted),
            f"{_SLOPE} >= 0",
            *["E[grad(f)] == grad(F)"] * ("f" in spec.functions),
        ],
        "g": ["g(0) == 0", "0 < g(z + 1/64) <= g(2*z + 1/8)"],
        "potential": ["Phi >= 0", _where("F > 0", "dot(grad(Phi), grad(Phi)) >= 0")],
        "A1": [f"{_SLOPE} <= psi(F)", _rising("psi")],
        "A2": ["max(lambda_max(hess(Phi)), -lambda_min(hess(Phi))) <= rho(Phi)", _rising("rho")],
        "A3": ["E[dot(grad(f) - grad(F), grad(f) - grad(F))]/batch <= chi(F)", _rising("chi")],
    }
    checks = {name: [_replaced(parsed(text), {"batch": batch}) for text in parts] for name, parts in texts.items()}
    if spec.updates:  # A method may take a loss with kinks.
        checks["objective"] = [parsed("F == F")]
    checks["admissible"] = [("if", parsed("F > 0"), parsed("dot(grad(Phi), grad(F)) >= g(F)"), parsed("1 == 1"))]
    checks["rate.a"] = [
        _unless_zero(f"R({here}, t) >= R({here}, 2*t) >= 0"),
        _unless_zero(f"R({here}, 2^400) <= 0.99*R({here}, 2^40) + 1e-9"),
    ]
    checks["rate.bound"] = [_unless_zero(f"R({here}, 2^(-90)) >= F - 1e-6")]
    if spec.minimizer:
        checks["minimizer"] = [("==", ("F", *spec.minimizer), parsed("0"))]
    values = {"offset": ("-", ("stack", *spec.variables), ("stack", *spec.minimizer))}
    for item in spec.lines["class"]:
        name, *constants = item if isinstance(item, tuple) else (item,)
        if text := (_EVERYWHERE | _ON_THE_DOMAIN).get(name):
            parts = [text, *["c > 0"] * len(constants), *[f"F >= 0 and {_SLOPE} >= 0"] * (name in _EVERYWHERE)]
            checks[f"class.{name}"] = [
                _replaced(parsed(x), values | dict(zip("c", constants, strict=False))) for x in parts
            ]
    return checks | {f"claim.{k}": [claim] for k, claim in enumerate(spec.lines["claim"], 1)}


def holds_everywhere(check):
    return check.removeprefix("class.") in _EVERYWHERE
