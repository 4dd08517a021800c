"""What the search finds, and what `verify` makes of it."""

import json

import pytest

import lyapsym

POINT = "var w : vector(d)\nparam v : vector(d), mu, L, r, eta, sigma\n"
POINT += "assume 0 < mu <= L, r > 0, sigma > 0, 0 < eta <= 1/L\n"
START = "minimizer v\nstart norm(w - v) <= r\n"
CONVEX = POINT + "F is convex, smooth(L)\n" + START
STRONG = POINT + "F is strongly_convex(mu), smooth(L)\n" + START
NOISE = "assume E[norm(grad(f) - grad(F))^2] <= sigma^2\n"
GD = CONVEX + "next w = w - grad(F)/L\n"
VALUES = {"mu": 1, "L": 4, "r": 3, "eta": 0.125, "sigma": 2, "T": 7}


def at_values(formula):
    expr = formula.sympy
    return float(expr.subs({symbol: VALUES[symbol.name] for symbol in expr.free_symbols}))


@pytest.mark.parametrize(
    ("spec", "order", "expected"),
    [
        (GD, "1/T", 4 * 9 / 30),
        (STRONG + "next w = w - grad(F)/L\nmeasure norm(w - v)^2", "linear", 9 * 0.75**14),
        (STRONG + NOISE + "next w = w - eta*grad(f)\nmeasure E[norm(w - v)^2]", "floor", 9 * 0.875**14 + 0.5 / 1.875),
        (STRONG + "d/dt w = -grad(F)\nmeasure norm(w - v)^2", "linear", 9 * 2.718281828459045**-14),
    ],
    ids=["convex", "strongly convex", "noise", "flow"],
)
def test_a_measure_gets_the_known_bound_in_closed_form(spec, order, expected):
    (found,) = lyapsym.check_text(spec).guarantees
    assert (found.order, at_values(found.bound)) == (order, pytest.approx(expected))


def test_a_refuted_rate_gets_the_best_constant_and_the_emitted_potential_serves():
    repair = lyapsym.check_text(GD + "show F <= L*r^2/(5*T)").check("show.1").repair
    report = lyapsym.check_text(GD + repair.line)
    assert at_values(report.guarantees[0].bound) == pytest.approx(4 * 9 / 30)
    assert "`Phi`" in lyapsym.check_text(report.completed_spec).check("show.1").reason


def test_a_proof_names_the_facts_that_it_uses():
    facts = lyapsym.check_text(GD + "claim next(F) <= F - norm(grad(F))^2/(2*L)").check("claim.1").facts
    assert len(facts) in (1, 2) and all("`F`" in fact and "next(w)" in fact for fact in facts)


@pytest.mark.parametrize(
    ("lines", "line"),
    [
        ("assume L < mu\n", 8),
        ("start F <= -1\n", 8),
        ("any e : vector(d) where norm(e) <= -r\n", 8),
        ("function h is strongly_convex(mu), lipschitz(L)\n", 8),
    ],
)
def test_empty_hypotheses_are_bad_input(lines, line):
    with pytest.raises(lyapsym.SpecError) as caught:
        lyapsym.check_text(GD + lines + "show F <= 0")
    assert caught.value.position.line == line


@pytest.fixture(scope="module")
def certified(tmp_path_factory):
    path = tmp_path_factory.mktemp("method") / "spec.lyp"
    path.write_text(CONVEX + "next w = w - eta*grad(F)\nclaim next(F) <= F\nmeasure mean(F)\nshow F <= r^2/(2*eta*T)")
    return path, lyapsym.check(path, certify=True).certificate


def verdict_after(certified, change):
    path, certificate = certified[0], json.loads(json.dumps(certified[1]))
    change(certificate)
    path.with_suffix(".json").write_text(json.dumps(certificate))
    return lyapsym.verify(path, path.with_suffix(".json")).verdict


def halve_both(certificate):
    entry = certificate["guarantees"][1]
    entry["bound"] = entry["derivation"][2] = f"({entry['bound']})/2"


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        (lambda certificate: None, "proved"),
        (lambda certificate: certificate["guarantees"][0].update(bound="r^2/(4*eta*T)"), "refuted"),
        (lambda certificate: certificate["guarantees"][0].update(quantity="2*F"), "refuted"),
        (halve_both, "refuted"),
        (lambda certificate: certificate["guarantees"][0]["derivation"].__setitem__(3, "0"), "refuted"),
        (lambda certificate: certificate["method"].update(kept=[["invariant.1"], []]), "refuted"),
        (lambda certificate: certificate["guarantees"].clear(), "unknown"),
    ],
)
def test_verify_holds_a_certificate_to_its_statements(certified, change, verdict):
    assert verdict_after(certified, change) == verdict
