"""Calculus on whole vectors and matrices agrees with sympy's, entry by entry, at small sizes."""

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from lyapsym.calculus.frames import fixed_frame
from lyapsym.calculus.scalars import symbols_in
from lyapsym.calculus.substitution import visible_parts
from lyapsym.calculus.words import Letter

NAMES = "var X : matrix(n, n); var W : symmetric(n); var w : vector(n); param M : matrix(n, n); param v : vector(n); "


def _pairs(template, children):
    return st.tuples(children, children).map(lambda pair: template.format(*pair))


def matrices(*leaves):
    return st.recursive(
        st.sampled_from(leaves),
        lambda inner: _pairs("({} * {})", inner) | _pairs("({} - 2*{})", inner) | inner.map("transpose({})".format),
        max_leaves=3,
    )


def scalars(matrix, *vectors):
    vector = st.sampled_from(vectors)
    forms = st.tuples(vector, matrix, vector).map(lambda parts: "dot({}, {} * {})".format(*parts))
    atoms = matrix.map("trace({})".format) | matrix.map("norm({})^2".format) | forms
    return atoms | _pairs("{} * {}", atoms)


def frame_for(model, size, *entries):
    parts = set(model.layout.keys(list(model.layout.declarations))).union(*map(visible_parts, entries))
    return fixed_frame(model.free_letters(parts), {"n": size}, model.show)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(scalars(matrices("X", "W", "M", "I(n)", "inv(W)", "outer(w, v)"), "w", "v"), st.integers(1, 2))
def test_gradients_and_hessian_forms(model_of, at_random, formula, size):
    model = model_of(f"{NAMES}F(X, W, w) = {formula} + det(W)")
    value = model.formulas.function("F").value
    slope, form = model.gradient(value).inner(model.direction), model.curvature(value)
    frame = frame_for(model, size, form)
    step = sympy.Symbol("step")
    line = {
        x: at_random(x, size) + step * at_random(u, size)
        for here, direction in zip(model.here.entries, model.direction.entries, strict=True)
        for x, u in zip(frame.dense(here).entries, frame.dense(direction).entries, strict=True)
    }
    dense = frame.scalar(value)
    on_line = dense.xreplace({s: line.get(s, at_random(s, size)) for s in symbols_in(dense)})
    assert on_line.diff(step).subs(step, 0) == at_random(frame.scalar(slope), size)
    assert on_line.diff(step, 2).subs(step, 0) == at_random(frame.scalar(form), size)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(scalars(matrices("Z", "M", "W", "I(n)"), "a", "w", "(a - v)"), st.integers(1, 2))
def test_gaussian_moments(model_of, at_random, formula, size):
    model = model_of(f"{NAMES}random Z : matrix(n, n) ~ normal; random a : vector(n) ~ normal; f(X, W, w) = {formula}")
    sample = model.formulas.function("f").value
    frame = frame_for(model, size)
    noise = [x for key in model.layout.keys(["Z", "a"]) for x in frame.letters[key].entries]
    dense = frame.scalar(sample)
    polynomial = sympy.Poly(dense.xreplace({s: at_random(s, 1) for s in symbols_in(dense) - set(noise)}), *noise)
    mean = sum(c * sympy.prod(0 if k % 2 else sympy.factorial2(k - 1) for k in ks) for ks, c in polynomial.terms())
    assert at_random(frame.scalar(model.mean(sample)), 1) == mean


@settings(max_examples=40, deadline=None, derandomize=True)
@given(scalars(matrices("X", "W", "M", "I(n)", "inv(X)", "outer(w, v)"), "w", "v"))
def test_a_printed_formula_reads_back_as_itself(model_of, formula):
    model = model_of(f"{NAMES}F(X, W, w) = {formula}")
    value = model.formulas.function("F").value
    again = model_of(f"{NAMES}F(X, W, w) = {model.show(value)}")
    assert sympy.expand(again.formulas.function("F").value - value) == 0


def test_matrices_do_not_commute(model_of):
    model = model_of(f"{NAMES}F(X, W, w) = trace(X*W*M) - trace(W*X*M); Phi(X, W, w) = trace(X*W*M) - trace(W*M*X)")
    assert model.formulas.function("F").value != 0
    assert model.formulas.function("Phi").value == 0


@pytest.mark.parametrize(("formula", "vectors"), [("norm(w - v)^4", 1), ("norm(w)^2 - dot(w, v)", 2)])
def test_a_difference_counts_as_one_vector_only_if_nothing_else_matters(model_of, formula, vectors):
    model = model_of(f"var w : vector(d); param v : vector(d); F(w) = {formula}")
    assert sum(isinstance(part, Letter) for part in visible_parts(model.formulas.function("F").value)) == vectors
