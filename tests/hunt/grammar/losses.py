"""Specs that are lists of claims, and specs with a loss, in which any statement may hold any formula."""

from tests.hunt.grammar.formulas import Place

_BOWLS = (
    *["U^2"] * 9,
    *("U^4", "U^2 + U^4", "abs(U)^3", "U^2/(1 + U^2)", "sqrt(1 + U^2) - 1", "log(1 + U^2)", "cosh(U) - 1"),
    *("if(abs(U) <= 1, U^2, 2*abs(U) - 1)", "max(U, 0)^2", "(U^2 - 1)^2", "U^3", "U", "abs(U)", "U^2 + abs(U)^(3/2)"),
)
"""Formulas drawn blindly are seldom losses of which anything can be proved. So most are built about one of these."""
_DECAYS = (
    *["exp(-C*t)"] * 5,
    *("1/(1 + C*t)", "1/(1 + C*t)^2", "1/(1 + C*F*t)^2", "1/(C*t)", "max(1 - C*t, 0)^2", "min(1, 2*exp(-C*t))"),
    *("(1 + t)*exp(-C*t)", "exp(-C*t)*(2 + sin(t))", "1/(1 + log(1 + C*t))", "exp(-C*sqrt(t))", "2^(-C*t)"),
    "if(t < 1, 1, exp(-C*t))",
)
CLASSES = {
    **dict.fromkeys(("smooth", "lipschitz"), 1),
    **dict.fromkeys(("strongly_convex", "pl", "quadratic_growth", "one_point_convex"), -1),
    **dict.fromkeys(("convex", "star_convex"), 0),
}
"""With the side on which a constant is safe."""
_SLOPE = "dot(grad(F), grad(F))"
_SHAPES = ({"x": "real"},) * 7 + ({"x": "real", "y": "real"},) * 2 + ({"w": "vector"},) * 2


def _coefficient(draft, place):
    reals = [name for name, kind in draft.params.items() if kind == "real"]
    if draft.is_tame:
        positive = [
            draft.pick(name, f"(1 + {name}^2)") if f"assume {name} > 0" in draft.lines else f"(1 + {name}^2)"
            for name in reals
        ]
        return draft.pick("1", "(1/2)", "2", *positive * 2)
    if draft.chance(0.1):
        return draft.real(place._replace(names=draft.params, functions=()), 1)
    return draft.pick(*reals) if reals and draft.chance(0.45) else draft.pick("1", "1", "(1/2)", "2", "(1/4)")


def _centre(draft):
    """For each var, a formula of params."""

    def one(name, kind):
        if kind != "real":
            return "v" if "v" in draft.params and kind == "vector" else "0"
        return draft.pick("0", "0", f"({draft.anchor[name]})", *[draft.leaf(Place(draft.params))] * 2)

    return {name: one(name, kind) for name, kind in draft.variables.items()}


def _offsets(draft, centre):
    return [name if at == "0" else f"({name} - {at})" for name, at in centre.items()]


def _bowl(draft, place, centre, noise=""):
    terms, offsets = [], _offsets(draft, centre)
    bowls = _BOWLS[:5] * 3 + _BOWLS[:19] if draft.is_tame else _BOWLS
    if not draft.is_tame and draft.chance(0.12) and "x" in centre:  # It takes either sign.
        return " + ".join(f"{offset}^{draft.pick(1, 3)}" for offset in offsets)
    if not draft.is_tame and draft.chance(0.08):
        return f"{draft.real(place, 2)}^{draft.pick(1, 2, 2)}"
    for offset, kind in zip(offsets, draft.variables.values(), strict=True):
        if kind == "real":
            offset = f"({offset} - {noise})" if noise else offset
            shape = draft.pick(*bowls).replace("U", draft.disguised(offset, place, 0.03))
        else:
            mapped = [f"dot({offset}, S*{offset})"] * 3 * ("S" in draft.params)
            mapped += [f"norm(A*{offset})^2"] * 3 * ("A" in draft.params)
            shape = draft.pick(*mapped, *[f"norm({offset})^2"] * 2, draft.pick(*bowls).replace("U", f"norm({offset})"))
        terms.append(f"{_coefficient(draft, place)}*({shape})")
    if len(offsets) == 2 and draft.chance(0.5):
        terms.append(f"{'(1/2)' if draft.is_tame else _coefficient(draft, place)}*{offsets[0]}*{offsets[1]}")
    return draft.disguised(" + ".join(terms), place)


def _noise_term(draft, place, centre):
    name, offset = draft.pick(*draft.noises), draft.pick(*_offsets(draft, centre))
    if draft.noises[name] == "vector":
        return f"dot({name}, w)" if "w" in draft.variables else f"{name}[1]*{offset}"
    name = f"({name} - E[{name}])" if draft.chance(0.9 if draft.is_tame else 0.3) else name
    offset = offset if draft.variables.keys() <= {"x", "y"} else f"norm({offset})^2"
    return (
        f"{_coefficient(draft, place)}*{name}*{draft.pick(offset, offset, offset, f'{offset}^2', draft.real(place, 1))}"
    )


def objective(draft, centre):
    """F, f or both. Either may be built on the other's noise."""
    place, names = draft.everywhere, list(draft.variables)
    noisy = place._replace(has_noise=True)
    names = names[:: draft.pick(1, 1, 1, 1, -1)]
    if not draft.noises:
        return draft.define("F", names, _bowl(draft, place, centre))
    shift = draft.pick("e", "e", "e/2")
    sample = draft.pick(
        lambda: f"{_bowl(draft, place, centre)} + {_noise_term(draft, noisy, centre)}",
        lambda: f"({draft.pick('1 + e/2', '1 + 3*e', 'e^2', draft.real(noisy, 1))})*{_bowl(draft, place, centre)}",
        lambda: _bowl(draft, noisy, centre, shift),
    )
    form = draft.pick("f", "f", "f", "mean", "both", "both")
    if form == "f":
        return draft.define("f", names, sample())
    draft.define("F", names, f"E[{sample()}]" if draft.chance(0.5) else _bowl(draft, place, centre))
    if form == "both":
        moved = ", ".join(f"{name} + {shift}" if kind == "real" else name for name, kind in draft.variables.items())
        anything = draft.real(draft.everywhere._replace(has_noise=True), 2)
        draft.define("f", names, draft.pick(*[f"F + {_noise_term(draft, noisy, centre)}"] * 2, f"F({moved})", anything))
    return None


def _least(draft, centre):
    """The statements on the minimum, right or nearly so."""
    points = ["0*v" if at == "0" and name == "w" and "v" in draft.params else at for name, at in centre.items()]
    can_name = all(kind == "real" or at != "0" for kind, at in zip(draft.variables.values(), points, strict=True))
    least = draft.value(f"F({', '.join(points)})") if can_name else 0
    if draft.chance(0.5 if least and draft.is_tame else 0.2):
        draft.add("minimum unknown")
    elif least and (draft.is_tame or draft.chance(0.85)):
        draft.add(
            "minimum",
            draft.pick(*[f"({least!r})" if least * 64 % 1 == 0 else draft.near(least)] * 4, draft.near(least, -1)),
        )
    is_unknown = draft.lines[-1] == "minimum unknown"
    if can_name and draft.chance(0.7 if is_unknown else 0.2):
        draft.add(
            "minimizer",
            *(
                draft.disguised(at, Place(draft.params), 0.6) if name != "w" else at
                for name, at in zip(centre, points, strict=True)
            ),
        )
        return True
    return False


def _classes(draft, has_minimizer):
    name = draft.pick("smooth", "strongly_convex", *list(CLASSES)[: None if has_minimizer else 4], "convex")
    name = "convex" if name in ("quadratic_growth", "one_point_convex", "star_convex") and not has_minimizer else name
    if not (side := CLASSES[name]):
        return draft.add("F is", name)
    bend = f"{'lambda_max' if side > 0 else 'lambda_min'}(hess(F))"
    value = side * max(side * ratio for ratio in draft.ratios(bend, "1", 3))
    affine = [f"{draft.pick(0, 1, 2)} + {draft.pick(2, -1, 1)}*a"] * 2 * ("a" in draft.params)
    return draft.add("F is", f"{name}({draft.pick(draft.constant(abs(value) or 1, side, 0.5), *affine)})")


def _rate(draft, centre):
    place = draft.everywhere
    distance = " + ".join(
        f"dot({offset}, {offset})" if "w" in centre or "W" in centre else f"{offset}^2"
        for offset in _offsets(draft, centre)
    )
    speed = draft.constant(min(draft.ratios(_SLOPE, "F")) or 1, -1)
    if not draft.is_tame and draft.chance(0.4):
        name = draft.pick(
            *(name for name, kind in place.names.items() if kind == "real"),
            "F",
            *_offsets(draft, centre) * ("x" in centre),
        )
        speed = draft.pick(
            draft.real(place, 1), f"max({name}, 0)", f"max({name}, 0)", f"abs({name})", f"{name}^2", name
        )
    height = draft.pick(*["F"] * 4, "2*F", "abs(F)", distance, distance, _bowl(draft, place, centre))
    rate = f"({height})*({draft.pick(*_DECAYS).replace('C', f'({speed})')})"
    rate = (
        draft.chained(f"({rate})", 1)
        if draft.chance(0.1 if draft.is_tame else 0.3)
        else draft.disguised(rate, place.plus(t="real"))
    )
    if draft.chance(0.05):
        rate = draft.real(place.plus(t="real"), 3)
    if draft.chance(0.05):
        draft.add(f"let V({', '.join(draft.variables)}) =", f"{draft.pick('1/4', '1/2', '2')}*({distance})")
        rate = f"(V({', '.join(draft.variables)}) - V(flow(t)))/t"
    draft.define("R", [*draft.variables, "t"], rate)
    draft.known = tuple(name for name in draft.known if name != "R" or "flow" not in rate)


def _shape(draft, shapes, top, level):
    """Mostly the one that is most nearly proportional to `top`."""

    def spread(shape):
        ratios = draft.ratios(top, shape.replace("z", level), 4)
        return max(ratios) / max(min(ratios), 1e-9) + 9 * (len(ratios) == 1)

    return min(shapes, key=spread) if draft.is_tame or draft.chance(0.4) else draft.pick(*shapes)


def _majorant(draft, name, top, level):
    shape = _shape(draft, ("1", "1 + z") if name == "rho" else ("z", "z + z^2", "1 + z", "1"), top, level)
    slope = max(draft.ratios(top, shape.replace("z", level)))
    body = f"{draft.constant(slope, chance=0.45)}*{draft.disguised(shape, Place(draft.params).plus(z='real'))}"
    draft.define(name, "z", draft.real(draft.closed.plus(z="real"), 2) if draft.chance(0.05) else body)


def proof(draft, centre):
    """Any of R, Phi, g, psi, rho and chi. Most are given, as to search for them takes time."""
    has_rate, squares = (
        draft.chance(0.15 if draft.is_tame else 0.45),
        [f"norm({u})^2" if "x" not in centre else f"{u}^2" for u in _offsets(draft, centre)],
    )
    if has_rate:
        _rate(draft, centre)
    if draft.chance(0.15 if has_rate else 0.85):
        body = draft.pick(
            *["F"] * 4, *[" + ".join(squares)] * 2, f"F + {squares[0]}", _bowl(draft, draft.everywhere, centre)
        )
        draft.define("Phi", draft.variables, draft.disguised(body, draft.everywhere))
    if has_rate or draft.chance(0.3 if draft.is_tame else 0.85):
        shape = draft.pick("z", "z", "z", "z", "z/(1 + z)", "min(z, 1)", *("z^2", "sqrt(z)") * (not draft.is_tame))
        speed = min(draft.ratios("dot(grad(Phi), grad(F))", shape.replace("z", "F"))) if "Phi" in draft.known else 1
        draft.define(
            "g", "z", f"{draft.constant(abs(speed) or 1, -1, 0.1)}*{draft.disguised(shape, Place({'z': 'real'}), 0.05)}"
        )
    given = 0.25 if draft.is_tame else 0.65
    if draft.chance(given):
        _majorant(draft, "psi", _SLOPE, "F")
    if "Phi" in draft.known and draft.chance(given):
        _majorant(draft, "rho", "max(lambda_max(hess(Phi)), -lambda_min(hess(Phi)))", "Phi")
    if "f" in draft.known and draft.chance(given):
        _majorant(draft, "chi", "E[dot(grad(f) - grad(F), grad(f) - grad(F))]", "F")
    if has_rate and "Phi" not in draft.known:
        draft.known += ("Phi",)
        draft.refusal = draft.refusal or "may"  # A derived potential is allowed in some statements only.


def start(draft, centre):
    place = Place(draft.params)
    for (name, kind), offset in zip(draft.variables.items(), _offsets(draft, centre), strict=True):
        if kind == "real" and draft.chance(0.8):
            value = draft.pick(*[draft.anchor[name]] * 3, draft.real(place, 1), "1")
            draft.add("start", f"{name} == {draft.disguised(value, place)}")
        elif kind == "vector" and draft.size.isdigit() and draft.chance(0.6):
            draft.add("start", f"{name} == {draft.anchor[name]}")
        else:
            draft.add(
                "start",
                f"{'abs' if kind == 'real' else 'norm'}({offset}) {draft.pick('<=', '<')} {draft.pick(1, 2, 4)}",
            )
    if draft.chance(0.08):
        draft.require("start", draft.everywhere)


def _run(draft, centre):
    if draft.chance(0.8 if draft.is_tame else 0.55):
        start(draft, centre)
    if draft.chance(0.25):
        length = draft.constant(draft.pick(1, 2, 0.5) / max(0.1, *draft.ratios("lambda_max(hess(F))", "1", 3)), -1)
        draft.add("step", f"{length}*{draft.pick(*'11111', '1/T', '1/sqrt(T)', draft.real(Place({'T': 'real'}), 1))}")
    if "f" in draft.known and draft.chance(0.12):
        draft.add("batch", draft.pick("2", "2", "3"))


def _begin(draft, noises, shapes=_SHAPES):
    draft.declare(draft.pick(*shapes), draft.some_params())
    draft.draw_rows() if noises is None else draft.draw(noises)
    draft.abbreviate()
    return _centre(draft)


def claims(draft):
    _begin(draft, draft.pick(0, 0, 1, 2), (*_SHAPES, {"W": draft.pick("matrix", "symmetric")}))
    draft.restrict("assume", draft.params, 0.4, 0.5)
    draft.restrict("domain", draft.variables, 0.4, 0.5)
    for _ in range(2):
        draft.claim()


def means(draft):
    _begin(draft, 2)
    draft.restrict("assume", draft.params, 0.5, 0.5)
    draft.restrict("domain", draft.variables, 0.5, 0.5)
    for _ in range(2):
        draft.claim(formula=draft.mean(draft.everywhere, 2, products=0.7))


def claims_on_a_loss(draft):
    centre = _begin(draft, draft.pick(0, 1, 1, 2))
    objective(draft, centre)
    has_minimizer = draft.chance(0.4) and _least(draft, centre)
    if draft.chance(0.3):
        _classes(draft, has_minimizer)
    draft.restrict("assume", draft.params, 0.3, 0.4)
    draft.restrict("domain", draft.variables, 0.4, 0.3)
    for _ in range(2):
        draft.claim()


def loss(draft):
    centre = _begin(draft, draft.pick(0, 0, 0, 1, 1, 2))
    objective(draft, centre)
    draft.restrict("assume", draft.params, 0.1, 0.7)
    has_minimizer = _least(draft, centre)
    if draft.chance(0.12):
        _classes(draft, has_minimizer)
    if draft.chance(0.92):
        proof(draft, centre)
    draft.restrict("domain", draft.variables, 0, 0.15, 0.1)
    _run(draft, centre)
    if draft.chance(0.6 if "R" in draft.known else 0.2):
        draft.claim(formula=draft.pick(None, "Phi", "Phi") if "Phi" in draft.known else None)


def tame_loss(draft):
    draft.is_tame = True
    centre = _begin(draft, draft.pick(0, 0, 1, 1, 1))
    for name in (name for name, kind in draft.params.items() if kind == "real" and draft.chance(0.5)):
        draft.anchor[name] = "1/2"
        draft.add("assume", f"{name} > 0")
    draft.restrict("assume", {name: kind for name, kind in draft.params.items() if kind != "real"}, 0.3, 1, 0)
    objective(draft, centre)
    _least(draft, centre)
    if draft.chance(0.9):
        proof(draft, centre)
    if draft.chance(0.2) and "x" in centre:
        offset = draft.pick(*_offsets(draft, centre))
        draft.add(
            "domain", draft.pick(f"{offset} > -1", f"abs({offset}) < 4", f"{offset}^2 <= 9", f"{offset} >= 0", "F < 9")
        )
    _run(draft, centre)


def data(draft):
    centre = _begin(draft, None, _SHAPES[:1])
    column = "s" if draft.noises["s"] == "real" else "(s[1] + 3*s[2])"
    if draft.chance(0.15):
        draft.define("f", "x", f"(e*x - {column})^2/2")
        start(draft, centre)
    else:
        draft.claim(formula=f"E[e + 7*{column} + e*{column}^2]")
        draft.claim(formula=draft.mean(draft.everywhere, 2))


def unknown_function(draft, name="F"):
    """The classes of a function with no formula. Returns the formula of the largest curvature."""
    has_params = draft.chance(0.5)
    draft.declare({"w": "vector"}, {"v": "vector"} | dict.fromkeys(("mu", "L") * has_params, "real"))
    low, high = ("mu", "L") if has_params else (draft.pick("(1/2)", "1"), draft.pick("1", "2", "4"))
    if has_params:
        draft.anchor |= {"mu": "1/2", "L": "2"}
        draft.add("assume", draft.pick("0 < mu <= L", "0 < mu < L"))
    floors = ["convex", f"strongly_convex({low})"] * 3
    floors += [f"pl({low})", "star_convex", f"quadratic_growth({low})", f"one_point_convex({low})"] * (name == "F")
    top = draft.pick(*[f"smooth({high})"] * 6, *[""] * (name == "F"))
    floor = draft.pick(*floors, *[""] * bool(top))
    draft.add(f"{name} is", *filter(None, (floor, top or f"lipschitz({high})" * (floor == "convex"))))
    draft.add("minimizer v")
    draft.known = ("F",)
    return high


def of_a_class(draft):
    unknown_function(draft)
    if draft.chance(0.3):
        draft.draw(1)
    if draft.chance(0.35):
        if draft.noises:
            draft.define("f", "w", f"F + {_noise_term(draft, draft.everywhere._replace(has_noise=True), {'w': 'v'})}")
        proof(draft, {"w": "v"})
        _run(draft, {"w": "v"})
        return
    for _ in range(2):
        top = draft.real(draft.everywhere, draft.pick(1, 2, 2))
        bottom = draft.pick(
            "F", "norm(w - v)^2", _SLOPE, "dot(grad(F), w - v)", f"F({draft.vector(draft.everywhere, 1)})"
        )
        top = draft.pick(top, f"F({draft.arguments(draft.everywhere, 1)})", "F", _SLOPE)
        draft.add("claim", f"{top} <= {draft.near(max(draft.ratios(top, bottom, 8)))}*{bottom}")
