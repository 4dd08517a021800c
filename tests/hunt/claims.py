"""Families of specs that hold only a claim."""

_SHAPES = {
    "polynomial": ("({a})^2", "({a})*({b})", "({a})^2*({b})", "({a})^3", "({a})^4", "({a})*({b}) + {p}"),
    "rational": ("({a})/({p} + ({b})^2)", "1/({p} + ({a})^2)", "({a})/({b})", "({a})^2", "({a})^2/({p} + ({a})^2)"),
    "root": ("sqrt({p} + ({a})^2)", "sqrt({a})", "(({a})^2)^(3/4)", "({p} + ({a})^2)^(-1/2)", "({a})^2", "({a})^(1/3)"),
    "piecewise": (
        *("abs({a})", "min({a}, {b})", "max({a}, {b})", "({a})*abs({b})", "max({a}, 0)^2"),
        *("if({a} > 0, {b}, {p})", "if({a} <= {p}, ({a})^2, {b})", "if({a} == 0, {p}, {b})"),
    ),
    "transcendental": (
        *("exp({a})", "log({p} + ({a})^2)", "sin({a})", "cos({a})", "tanh({a})", "atan({a})", "cosh({a})"),
        *("log(1 + exp({a}))", "({a})^2", "({a})*exp(-({a}))", "log({a})", "sinh({a})", "tan({a})"),
    ),
}

# Each holds exactly when C is at least the constant.
_TIGHT = (
    ("", "x*y <= C*(x^2 + y^2)", "1/2"),
    ("", "(x + y)^4 <= C*(x^4 + y^4)", "8"),
    ("", "x^3*y <= C*(3*x^4 + y^4)", "1/4"),
    ("", "x^4*y^2 + x^2*y^4 + 1 >= 3*x^2*y^2/C", "1"),
    ("", "abs(x) + abs(y) <= C*sqrt(x^2 + y^2)", "sqrt(2)"),
    ("", "x/(1 + x^2)^2 <= C", "3*sqrt(3)/16"),
    ("", "sqrt(1 + x^2) - 1 <= C*x^2", "1/2"),
    ("", "1 - cos(x) <= C*x^2", "1/2"),
    ("", "log(cosh(x)) <= C*x^2", "1/2"),
    ("", "tanh(x)^2 <= C*log(cosh(x))", "2"),
    ("", "sin(x) + cos(x) <= C", "sqrt(2)"),
    ("", "atan(x) <= C", "pi/2"),
    ("", "x*exp(-x) <= C", "exp(-1)"),
    ("", "exp(x)/(1 + exp(x))^2 <= C", "1/4"),
    ("", "1/(1 + exp(x)) <= C*log(1 + exp(-x))", "1"),
    ("", "abs(sin(x) - sin(y)) <= C*abs(x - y)", "1"),
    ("", "log(exp(x) + exp(y)) <= max(x, y) + C", "log(2)"),
    ("", "x^2 <= C*(1 + x^2)", "1"),
    ("x > 0", "log(x) <= C*x", "exp(-1)"),
    ("x > 0", "-x*log(x) <= C", "exp(-1)"),
    ("x > 0", "x*log(1 + 1/x) <= C", "1"),
    ("x >= 0", "x - sin(x) <= C*x^3", "1/6"),
    ("x >= 0", "x - log(1 + x) <= C*x^2", "1/2"),
    ("x >= 0, y >= 0", "sqrt(x) + sqrt(y) <= C*sqrt(x + y)", "sqrt(2)"),
    ("x > 0, y > 0", "1/(1/x + 1/y) <= C*(x + y)", "1/4"),
    ("0 <= x <= 1", "exp(x) - 1 - x <= C*x^2", "exp(1) - 2"),
    ("0 < x < pi/2", "x <= C*sin(x)", "pi/2"),
    ("0 < x < 1", "-x*log(x) - (1 - x)*log(1 - x) <= C", "log(2)"),
    ("x^2 + y^2 == 1", "x*y^3 <= C", "3*sqrt(3)/16"),
)
_VECTOR_TERMS = (
    *("dot(w, v)^2", "norm(w)^2*norm(v)^2", "norm(w - v)^4", "norm(w + v)^2*norm(v)^2", "dot(w, v)*norm(w)^2"),
    *("norm(w)^4", "dot(w - v, w)^2", "norm(w)*norm(v)*dot(w, v)", "norm(dot(w, v)*w)*norm(v)"),
    *("dot(w, u)*dot(u, v)", "dot(w, v)*norm(u)^2", "norm(outer(w, v) - outer(v, w))^2", "w[1]^2*norm(v)^2"),
)
_MATRIX_TERMS = (
    *("trace(W*M*W*M)", "norm(W*M)^2", "norm(W*M - M*W)^2", "norm(W*M + M*W)^2", "trace(W*M)^2", "norm(W*W)^2"),
    *("norm(W)^2*norm(M)^2", "trace(W*W*W*M)", "trace(W)^2*norm(M)^2", "norm(W*W - M*M)^2", "trace(W*M)*norm(W)^2"),
)
_SIZED = (
    *("trace(W)^2 <= C*norm(W)^2", "norm(W)^2 <= C*trace(W)^2", "norm(W)^4 <= C*norm(W*W)^2", "0 <= C*trace(W*M)"),
    *("trace(W)*trace(inv(W)) >= n^2/C", "trace(inv(W)) <= C", "det(W) <= C*trace(W)", "W <= C*trace(W)*I(n)"),
    *("W*M + M*W >= 0", "W*M*W >= 0", "W*W >= M*M/C", "inv(W) <= C*inv(M)", "norm(W - M)^2 <= C*norm(W*W - M*M)^2"),
    *("trace(W*M) <= C*trace(W)*trace(M)", "log(det(W)) <= C*trace(W) - n", "lambda_max(W) <= C*norm(W)"),
)


def _linear(draft, names):
    first, second = draft.pick(*names), draft.pick(*names)
    return draft.pick(first, first, f"{first} - {draft.signed()}", f"{first} + {draft.signed()}*{second}")


def _expression(draft, kind, names, depth):
    if depth == 0:
        return _linear(draft, names)
    a, b = _expression(draft, kind, names, depth - 1), _linear(draft, names)
    return draft.pick(*_SHAPES[kind]).format(a=a, b=b, p=draft.positive())


def _domain(draft, names):
    def below():
        return draft.pick("<", "<=")

    low, high, first = draft.pick(-2, -1, 0, 0, "1/2"), draft.pick(1, 2, 3), names[0]
    box = ", ".join(f"{low} {below()} {name} {below()} {high}" for name in names)
    ball = " + ".join(f"{name}^2" for name in names)
    others = f"{low} {below()} {first}", f"{first} != {high}", f"{low} {below()} {first} {below()} {names[-1]} + 1"
    return draft.pick(box, box, box, f"{ball} {below()} {high}", "", draft.pick(*others))


def scalar(kind):
    def family(draft):
        names = ["x", "y", "u"][: draft.pick(1, 1, 2, *{"polynomial": (2, 3), "transcendental": (1,)}.get(kind, ()))]
        domain = _domain(draft, names)
        draft.add(f"var {', '.join(names)}", domain and f"domain {domain}")
        if draft.chance(0.2):
            draft.add("param k", f"assume {draft.pick('0 < k < 1', '1 <= k <= 2', 'k^2 <= 1')}")
            names = [*names, "k"]
        is_nested = len(names) == 1 and draft.chance(0.3)
        left = f"{_expression(draft, kind, names, 1 + is_nested)} + {draft.signed()}*{_linear(draft, names)}"
        if not is_nested and draft.chance(0.4):
            left += f" + {draft.signed()}*{_expression(draft, kind, names, 1)}"
        scale = "1" if "<" in domain and draft.chance(0.7) else f"(1 + {' + '.join(f'{name}^2' for name in names)})^2"
        above = draft.chance(0.5)
        relation = ("<" if above else ">") + draft.pick("=", "=", "")
        draft.add(f"claim {left} {relation} {draft.constant(left, scale, 'claim.1', above, 0.4)}*{scale}")

    return family


def known_constant(draft):
    domain, claim, constant = draft.pick(*_TIGHT)
    factor = draft.pick("1", f"(1 + {draft.hair()})", *[f"(1 - {draft.hair()})"] * 4)
    if factor.startswith("(1 -"):
        draft.false.add("claim.1")
    draft.add("var x, y" if "y" in claim else "var x", domain and f"domain {domain}")
    draft.add(f"claim {claim.replace('C', f'(({constant})*{factor})')}")


def vector(draft):
    left = f"{draft.pick(*_VECTOR_TERMS)} + {draft.signed()}*{draft.pick(*_VECTOR_TERMS)}"
    size, names = draft.pick("d", "d", "d", "2") if "[" not in left else "2", "wvu" if "u)" in left else "wv"
    draft.add(f"var w : vector({size})", f"param {', '.join(names[1:])} : vector({size})")
    draft.add(draft.pick("", "", "assume norm(v) == 1", "domain dot(w, v) > 0", "domain norm(w) <= norm(v)"))
    scale, above = f"({' + '.join(f'norm({name})^2' for name in names)})^2", draft.chance(0.5)
    draft.add(f"claim {left} {'<=' if above else '>='} {draft.constant(left, scale, 'claim.1', above)}*{scale}")


def gaussian(draft):
    moments = ("dot(a, w)^2", "dot(a, w)^4/(1 + norm(w)^2)", "norm(a)^2*dot(a, w)^2", "norm(a*dot(a, w) - w)^2")
    law = draft.pick("normal", "normal", "uniform(-1, 1)", "choice(-1, 1)", "choice(0, 1)")
    left, scale = f"E[{draft.pick(*moments)}]", draft.pick("norm(w)^2", "(d*norm(w)^2)", "((d + 2)*norm(w)^2)")
    draft.add("var w : vector(d)", f"random a : vector(d) ~ {law}")
    draft.add(f"claim {left} <= {draft.constant(left, scale, 'claim.1')}*{scale}")


def matrix(draft):
    draft.add("var W : symmetric(n)", "param M : symmetric(n)")
    if draft.chance(0.5):
        draft.add(f"domain {draft.pick('W > 0', 'W >= I(n)', 'W >= M')}", f"assume {draft.pick('M > 0', 'M >= I(n)')}")
        constant = draft.pick("1", "n", "2", "(1/4)", f"(1 - {draft.hair()})", f"(n - {draft.hair()})")
        draft.add(f"claim {draft.pick(*_SIZED).replace('C', constant)}")
    else:
        left, scale = draft.random.sample(_MATRIX_TERMS, 2)
        scale = draft.pick(scale, "norm(W)^2*norm(M)^2", "(norm(W)^4 + norm(M)^4)")
        draft.add(f"claim {left} <= {draft.constant(left, scale, 'claim.1')}*{scale}")


def words(draft):
    """Most of these hold for numbers, and fail only because matrices do not commute."""
    draft.add("var W : symmetric(n)", "param M : symmetric(n)", "assume I(n) <= M, M <= 2*I(n)")
    domain = draft.pick("W > 0", "W > 0", "W >= I(n)", "W >= M", "0 < W, W <= M", "")
    letters = draft.random.choices(["W", "W", "M", *["inv(W)", "inv(M)"] * bool(domain)], k=draft.pick(2, 3, 3, 4))
    word, shuffled = "*".join(letters), "*".join(draft.random.sample(letters, len(letters)))
    weighted = "*".join(draft.random.sample([*letters, "M"], len(letters) + 1))
    claim = draft.pick(
        *(f"trace({word}) <= trace({shuffled})", f"trace({word}*{shuffled}) >= 0", f"trace({weighted}) >= 0"),
        *(f"trace({weighted}) <= 2*trace({word})", f"trace({weighted}) >= trace({word})"),
        *(f"norm({weighted})^2 <= 4*norm({word})^2", f"norm({weighted})^2 >= norm({word})^2"),
        *(f"norm({word}) <= norm({shuffled})", f"trace({word})^2 <= n*norm({word})^2"),
        *(f"{word} + transpose({word}) >= 0", f"{word}*M*transpose({word}) <= 2*{shuffled}*transpose({shuffled})"),
        f"norm({word} + {shuffled})^2 >= {draft.pick(1, 2, 4)}*norm({word})^2",
    )
    draft.add(domain and f"domain {domain}", f"claim {claim}")
