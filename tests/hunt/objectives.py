"""Families of specs with an objective."""

_SMOOTH_BOWLS = ("U^2", "U^2", "U^4", "U^2 + P*U^4", "U^2*(U^2 + U + 1)", "U^6")
_BOWLS = {
    "polynomial": (*_SMOOTH_BOWLS, "U^2*(U + 2)^2", "U^2*(U^2 - 3*U + 3)", "U^2*(U + 3)"),
    "algebraic": (
        "U^2/(P + U^2)",
        "sqrt(1 + U^2) - 1",
        "U^4/(1 + U^2)",
        "U^2/(U + 2)",
        "(U^2)^(3/4)",
        "U^2/sqrt(P + U^2)",
    ),
    "piecewise": (
        *("if(abs(U) <= 1, U^2/2, abs(U) - 1/2)", "abs(U)^3", "U^2 + P*max(U, 0)^2", "max(abs(U) - 1, 0)^2"),
        *("if(U > 0, U^2, P*U^4)", "max(U, 0)^2", "if(U < 1, U^2, 2*U - 1)"),
        *("abs(U)", "min(U^2, 1 + U^2/2)", "if(U < 1, U^2, 2*U - 0.999)", "if(U < 1, U^2, 2.001*U - 1.001)"),
    ),
    "transcendental": ("log(cosh(U))", "1 - cos(U)", "log(1 + U^2)", "exp(U) - 1 - U", "cosh(U) - 1", "1 - exp(-U^2)"),
}
_GROWTHS = ("z", "z", "(z + z^2)", "(1 + z)", "z^(3/2)", "(sqrt(z) + z)", "min(z, 1)", "(1 + z)^2")
_CURVATURE = "max(lambda_max(hess(Phi)), -lambda_min(hess(Phi)))"
_DESCENT = "dot(grad(Phi), grad(F))"
_LAWS = ("normal", "normal", "uniform(-1, 1)", "choice(-1, 1)", "choice(-1, -1, 2)")


def _shifted(name, centre):
    return f"({name} - {centre})" if centre != "0" else name


class Loss:
    """A formula that is 0 at `centre`."""

    def __init__(self, draft, bowls, count, params=0.15):
        self.draft, self.names = draft, ["x", "y"][:count]
        self.centre = [draft.pick("0", "0", "1", draft.signed()) for _ in self.names]
        self.offsets = list(map(_shifted, self.names, self.centre))
        self.args, self.distance = ", ".join(self.names), " + ".join(f"{offset}^2" for offset in self.offsets)
        draft.add(f"var {self.args}")
        weight = draft.positive()
        if draft.chance(params):
            draft.add("param k", f"assume {draft.pick('k > 0', '0 < k <= 1', '1 <= k <= 3', 'k >= 0')}")
            weight = "k"
        self.formula = f"{weight}*({self._bowl(bowls, self.offsets[0])})"
        if count == 2:
            x, y = self.offsets
            valley = draft.pick(y, y, f"({y} + {draft.signed()}*{x})", f"({y} - {x}^2)")
            self.formula += f" + {self._bowl(('U^2', 'U^2', 'P*U^2', 'U^4'), valley)}"

    def _bowl(self, bowls, offset):
        return self.draft.pick(*bowls).replace("U", offset).replace("P", self.draft.positive())

    def define(self):
        self.draft.add(f"F({self.args}) = {self.formula}")

    def domain(self, probability):
        draft, first = self.draft, self.offsets[0]
        below, radius = draft.pick("<", "<", "<="), draft.pick("1", "1", "2", "3/2")
        box = ", ".join(f"-{radius} {below} {offset} {below} {draft.pick(1, 2)}" for offset in self.offsets)
        options = (box, f"{self.distance} {below} {radius}", f"-{radius} {below} {first}", f"0 {below} {first}")
        unusual = (f"1/4 {below} {first}", f"{first} != 1/4", f"{first} {below} {self.offsets[-1]}^2 + 1/2")
        if draft.chance(probability):
            draft.add(f"domain {draft.pick(*options, *options, *unusual)}")

    def start(self, probability=0.8):
        draft = self.draft
        moves = [draft.pick("1/2", "1/2", "-1/2", "9/10", "2", "1/3") for _ in self.names]
        point = ", ".join(f"{n} = {c} + {m}" for n, c, m in zip(self.names, self.centre, moves, strict=True))
        box = ", ".join(f"1/3 <= {offset} <= 3/4" for offset in self.offsets)
        if draft.chance(probability):
            draft.add(f"start {draft.pick(point, point, point, box, f'{self.distance} <= 1/2')}")

    def potential(self):
        draft = self.draft
        odd = (f"F*(1 + 1/({self.offsets[0]} + 1)^2)", "sqrt(F)", f"abs({self.offsets[0]}) + F", "F^2", "log(1 + F)")
        usual = ("F", "F", self.distance, self.distance, f"F + {self.distance}")
        draft.add(f"Phi({self.args}) = {draft.pick(*usual, *usual, draft.pick(*odd))}")


def _majorant(draft, name, check, top, level, probability):
    if draft.chance(probability):
        shape = draft.pick(*_GROWTHS) if name != "rho" else draft.pick("1", "(1 + z)", "(1 + z)", "(1 + sqrt(z))")
        draft.add(f"{name}(z) = {draft.constant(top, shape.replace('z', level), check, false=0.2)}*{shape}")


def add_functions(draft, given=0.6, shapes=("z", "z", "z", "z^2", "z^(3/2)", "z/(1 + z)", "min(z, z^2)")):
    if draft.chance(0.85):
        shape = draft.pick(*shapes)
        constant = draft.constant(_DESCENT, shape.replace("z", "F"), "admissible", False, 0.2)
        draft.add(f"g(z) = {constant if constant != '(0)' else '0.1'}*{shape}")
    _majorant(draft, "psi", "A1", "norm(grad(F))^2", "F", given)
    _majorant(draft, "rho", "A2", _CURVATURE, "Phi", given)


def scalar(kind):
    def family(draft):
        loss = Loss(draft, _BOWLS[kind], draft.pick(1, 1, 2) if kind == "polynomial" else 1)
        loss.define()
        loss.domain(0.25)
        loss.start()
        loss.potential()
        add_functions(draft)

    return family


def region(draft):
    loss = Loss(draft, ("U^2", "U^2", "U^2*(U + 2)^2", "U^2 + U^4"), draft.pick(1, 1, 2), params=0.05)
    loss.define()
    loss.domain(1)
    loss.start()
    loss.potential()
    add_functions(draft, 0.2, ("z",))


def own_step(draft):
    loss = Loss(draft, ("U^2", "U^2", "U^2", "U^2 + U^4", "sqrt(1 + U^2) - 1"), draft.pick(1, 1, 2), params=0)
    loss.define()
    loss.domain(0.3)
    loss.start()
    loss.potential()
    limit = draft.constant("lambda_max(hess(F))", "1", None, false=0)
    factor = draft.pick("1/2", "1", "3/2", "1.9", "2", f"(2 + {draft.hair()})", "2.2")
    draft.add(f"step {draft.pick(f'{factor}/{limit}', f'{factor}/{limit}', '0.05', '1/4')}")


def rate(draft):
    power, weight = draft.pick(2, 2, 4), draft.pick("1", "2", "(1/2)", "k")
    offset, speed = _shifted("x", draft.pick("0", "1")), draft.pick("1", "1", "1/2", f"1 + {draft.hair()}", "2")
    extra = draft.pick("", "", f" + {offset}^6")
    draft.add("var x", f"F(x) = {weight}*{offset}^{power}/{power}{extra}")
    if weight == "k":
        draft.add("param k", f"assume {draft.pick('k > 0', '1 <= k <= 2')}")
    time = f"({speed})*{weight}*t"
    exact = f"F*exp(-2*{time})" if power == 2 else f"F/(1 + 2*{offset}^2*{time})^2"
    others = (
        *(f"min(F, {draft.pick(2, 4, '1/2')}*{exact})", f"{draft.pick(2, '0.999', 3)}*{exact}", f"F/(1 + {time})^2"),
        *(f"F/(1 + {time})", f"F*exp(-{time})*(1 + {time})", f"F*(exp(-3*{time}) + exp(-{time}))/2"),
        *(f"F*max(1 - {time}, 0)", f"F/(1 + F*{time})^2", f"{offset}^2/(2*{time})", f"min(F, {offset}^2/(4*{time}))"),
        *(f"({offset}^2 - flow(t)^2)/t" if offset == "x" else exact, f"F*(1 + exp(-{time}))/2", f"{exact} + exp(-t)"),
    )
    chosen = draft.pick(exact, draft.pick(*others), draft.pick(*others))
    if "flow" in chosen:
        draft.add(f"let V(u) = u^2/(({speed})*{2 * power})")
        chosen = "(V(x) - V(flow(t)))/t"
    if chosen == exact and not extra and speed.startswith(("1 +", "2")):
        draft.false |= {"rate.b", "rate.bound"}
    draft.add(f"R(x, t) = {chosen}", draft.pick("", "g(z) = z", "g(z) = z", "g(z) = z^2", "g(z) = 2*z^(3/2)"))
    draft.add(
        draft.pick("", "start x = 2", "start x = 3/2"), draft.pick("", "", "", "domain x > -1", "domain -3 < x < 3")
    )


def noise(draft):
    loss = Loss(draft, ("U^2", "U^2", "U^2", "U^2 + U^4", "U^4"), draft.pick(1, 1, 1, 2), params=0.1)
    is_biased = draft.chance(0.12)
    draft.add(f"random e ~ {draft.pick('uniform(0, 1)', 'choice(-1, 1.001)') if is_biased else draft.pick(*_LAWS)}")
    first, size = loss.offsets[0], draft.positive()
    term = draft.pick(f"e*{first}", f"e*{first}^2", f"e*({loss.formula})", f"(e^3 + e)*{first}")
    if is_biased or draft.chance(0.7):
        loss.define()
    draft.add(f"f({loss.args}) = {loss.formula} + {size}*{term}", draft.pick("", "", "", "batch 2", "batch 4"))
    if is_biased:
        draft.false.add("objective")
    loss.domain(0.2)
    loss.start()
    loss.potential()
    add_functions(draft, 0.3, ("z",))
    if not any(line.startswith("batch") for line in draft.lines):
        _majorant(draft, "chi", "A3", "E[norm(grad(f) - grad(F))^2]", "F", 0.5)
    draft.add(draft.pick(*[""] * 6, "step 0.05", "step 0.2"))


def rows(draft):
    """Least squares on a few rows, which a point fits exactly, or none does."""
    count, misfit = draft.pick(1, 2), draft.chance(0.4)
    inputs = [[draft.random.randint(-2, 2) for _ in range(count)] for _ in range(draft.pick(1, 2))]
    inputs += [[2, 0][:count], [1, -1][:count]]
    table = ", ".join(str([*row, sum(row) + misfit * draft.random.randint(-1, 1)]) for row in inputs)
    args, names, fit = ("x", "a, c", "a*x") if count == 1 else ("x, y", "a, b, c", "a*x + b*y")
    logistic = misfit and draft.chance(0.25)
    sample = f"log(1 + exp(c*({fit}))) + ({args.replace(',', '^2 +')}^2)/4" if logistic else f"({fit} - c)^2/2"
    draft.add(f"var {args}", f"random {names} ~ choice({table})", f"f({args}) = {sample}")
    draft.add("minimum unknown" if misfit else draft.pick("", f"Phi({args}) = F"), draft.pick("", "", "batch 3"))
    draft.add(draft.pick("start x = 0" + ", y = 2" * (count - 1), "start x = 3" + ", y = 0" * (count - 1), ""))


def minimum(draft):
    loss = Loss(draft, ("U^2", "U^2 + U^4", "U^2 + sqrt(1 + U^2) - 1"), draft.pick(1, 1, 2), params=0)
    least = draft.signed()
    if draft.chance(0.4):
        loss.formula += f" + {least}*x"
        draft.add("minimum unknown")
    else:
        loss.formula += f" + {least}"
        error = draft.pick("", "", "", f" + {draft.hair()}", " - 1/2")
        draft.add(f"minimum {least}{error}", f"Phi({loss.args}) = {draft.pick('F', loss.distance)}")
        draft.false |= {"objective"} if "+" in error else set()
    loss.define()
    if draft.chance(0.3):
        draft.add("random e ~ normal", f"f({loss.args}) = F({loss.args}) + e*x")
    loss.start()


def only_a_loss(draft):
    kind = draft.pick("polynomial", "polynomial", *_BOWLS)
    loss = Loss(draft, _BOWLS[kind], draft.pick(1, 1, 1, 2) if kind == "polynomial" else 1, params=0.05)
    loss.define()
    loss.domain(0.1)
    loss.start(0.9)


def vector(draft):
    size = draft.pick("d", "d", "d", "2")
    draft.add(f"var w : vector({size})", f"param v : vector({size})")
    square, weight = "norm(w - v)^2", draft.positive()
    formula = draft.pick(
        square, f"{square} + dot(w - v, v)^2", "norm(w - v)^4", f"sqrt(1 + {square}) - 1", "norm(w - v)"
    )
    draft.add("assume norm(v) == 1" if "dot" in formula else "", f"F(w) = {weight}*({formula})")
    if draft.chance(0.35):
        draft.add(f"random a : vector({size}) ~ normal")
        draft.add(
            f"f(w) = F(w) + {draft.pick('dot(a, w)', 'dot(a, w - v)*dot(v, w - v)', f'dot(a, w - v)^2 - {square}')}"
        )
    draft.add(draft.pick("", "", "", "domain norm(w - v) < 2", "domain dot(w - v, v) > -1"))
    draft.add(draft.pick("", "start norm(w - v) <= 1", "start w = 2*v"), f"Phi(w) = {draft.pick('F', square)}")
    add_functions(draft, 0.5, ("z", "z", "z/(1 + z)"))


def matrix(draft):
    kind = draft.pick("symmetric(n)", "symmetric(n)", "matrix(n, n)", "matrix(n, k)")
    draft.add(f"var W : {kind}", f"param V : {kind}")
    square = "norm(W - V)^2"
    formula = draft.pick(square, "norm(M*(W - V))^2", "trace(transpose(W - V)*M*(W - V))", "norm(W - V)^4")
    if "M" in formula:
        draft.add("param M : symmetric(n)", f"assume I(n) <= M, M <= {draft.pick(2, 3)}*I(n)")
    draft.add(f"F(W) = {formula}", f"Phi(W) = {draft.pick('F', square)}", draft.pick("", "start norm(W - V) <= 1"))
    add_functions(draft, 0.5, ("z",))


def _near(draft, constant, check, sign):
    """The known tight constant, one that is safe, or one that is just past it."""
    factor = draft.pick("1", "1", "1", "1", "2" if sign > 0 else "1/2", f"(1 + {-sign}*{draft.hair()})")
    draft.false |= {check} if factor.startswith("(") else set()
    return f"{factor}*{constant}"


def by_class(draft):
    distance = "norm(w - v)^2/2"
    classes, potential, tight_g, tight_psi, tight_rho = draft.pick(
        ("convex, smooth(L)", distance, "1", "2*L*z", "1"),
        ("star_convex, smooth(L)", distance, "1", "2*L*z", "1"),
        ("linearizable(2), smooth(L)", distance, "(1/2)", "2*L*z", "1"),
        ("convex, lipschitz(L)", distance, "1", "L^2", "1"),
        ("strongly_convex(mu), smooth(L)", "F", "2*mu", "2*L*z", "L"),
        ("strongly_convex(mu), smooth(L)", distance, None, "2*L*z", "1"),
        ("pl(mu), smooth(L)", "F", "2*mu", "2*L*z", "L"),
        ("one_point_convex(mu), smooth(L)", distance, None, "2*L*z", "1"),
        ("convex, quadratic_growth(mu), smooth(L)", distance, None, "2*L*z", "1"),
        ("pl(mu), generalized_smooth(L, 1)", "F", "2*mu", None, None),
        ("smooth(L)", draft.pick("F", distance), None, "2*L*z", None),
    )
    draft.add("var w : vector(d)", "param v : vector(d)", "param mu, L", "assume 0 < mu < L", f"F is {classes}")
    draft.add("minimizer v", f"Phi(w) = {potential}", draft.pick("", "start norm(w - v) <= 2"))
    draft.add(f"g(z) = {_near(draft, tight_g, 'admissible', -1) if tight_g else draft.pick('1', 'mu/L', '3')}*z")
    for name, check, tight in (("psi", "A1", tight_psi), ("rho", "A2", tight_rho)):
        if tight and draft.chance(0.6):
            draft.add(f"{name}(z) = {_near(draft, tight, check, 1)}")
    draft.add(draft.pick(*[""] * 5, "chi(z) = 1", "chi(z) = L*z", "chi(z) = 1 + z"))
    draft.add(draft.pick(*[""] * 6, "step 1/L", "step 1/(2*L)", "step 1.9/L", "step 2.01/L", "step 2/(L + mu)"))
    if draft.chance(0.3):
        factor = f"{draft.positive()}/{draft.pick(1, 2)}"
        sides = (
            "F",
            "norm(grad(F))^2/L",
            "norm(grad(F))^2/mu",
            "dot(grad(F), w - v)",
            "mu*norm(w - v)^2",
            "L*norm(w - v)^2",
        )
        draft.add(f"claim {draft.pick(*sides)} <= {factor}*{draft.pick(*sides)}")


def class_claim(draft):
    """Classes claimed of a formula."""
    loss = Loss(draft, draft.pick(*_BOWLS.values()), 1, params=0)
    loss.define()
    offset = loss.offsets[0]
    name, top, bottom, above = draft.pick(
        ("smooth", _CURVATURE.replace("Phi", "F"), "1", True),
        ("lipschitz", "norm(grad(F))", "1", True),
        ("strongly_convex", "lambda_min(hess(F))", "1", False),
        ("pl", "norm(grad(F))^2", "2*F", False),
        ("quadratic_growth", "2*F", f"{offset}^2", False),
        ("one_point_convex", f"dot(grad(F), {offset})", f"{offset}^2", False),
        ("linearizable", "F", f"dot(grad(F), {offset})", True),
    )
    constant = draft.constant(top, bottom, f"class.{name}", above)
    if constant.startswith(("(-", "(0)")):
        constant, draft.false = "1", set()
    draft.add(f"F is {draft.pick('', 'convex, ', 'star_convex, ')}{name}({constant})", f"minimizer {loss.centre[0]}")
    draft.add(f"Phi(x) = {draft.pick('F', loss.distance)}", "g(z) = z")
