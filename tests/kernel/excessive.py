"""Short proofs that ask for huge work, each for any goal in x. Values are (a word of the refusal, a builder)."""

from functools import reduce

from flint import fmpq, fmpz

from lyapsym.kernel.goal import Proof
from lyapsym.kernel.serialise import to_data
from lyapsym.kernel.terms import ONE, Term, add, compare, mul, num, var

X, SIGNS = var("x"), Proof("signs")
HUGE = fmpq(fmpz(7) ** 70_000, fmpz(3) ** 120_000)
WORK = "units of work"


def names(count):
    return [var(f"v{k}") for k in range(count)]


def nested(count, wrap, start=X):
    return reduce(lambda inner, _: wrap(inner), range(count), start)


def doubling(count=60):
    return nested(count, lambda inner: Term("atan", (Term("add", (inner, Term("atan", (inner,)))),)))


def proving(lemma, proof):
    """Turns any goal into one of the forger's choice. The kernel takes the last premise first."""
    return to_data(Proof("change_variables", ((), lemma, ()), (SIGNS, proof)))


def on(term, rule, *data, premises=0):
    return proving(compare(term, ">="), Proof(rule, data, (SIGNS,) * premises))


def multiplied_out(term):
    return on(term, "identity", X, ())


def shared_steps():
    slow = compare((add(names(3)) + 1) ** 12 - (1 + add(names(3)[::-1])) ** 12, ">=")
    leaf = Proof("identity", (num(0), ()))
    doubled = nested(13, lambda inner: Proof("cases", (compare(X, ">"),), (inner, inner)), leaf)
    return proving(slow, doubled)


def roots():
    return add(num(k) ** fmpq(1, 2) for k in (2, 3, 5, 6, 7, 10, 11, 13, 14, 15, 17, 19))


def dense(degree, count):
    return (add(names(count)) + 1) ** degree + add(k * v**degree for k, v in enumerate(names(count)))


PROOFS = {
    "a product of huge numbers, evaluated": (WORK, lambda: on(Term("mul", (num(HUGE),) * 5000), "compute")),
    "a product of huge numbers, folded": (WORK, lambda: on(Term("mul", (num(HUGE),) * 5000), "signs")),
    "a product of huge numbers, expanded": (
        WORK,
        lambda: multiplied_out(Term("exp", (X,)) + Term("mul", (num(HUGE),) * 5000)),
    ),
    "repeated squares of a number": (
        WORK,
        lambda: on(
            Term("add", tuple(nested(17, lambda t: Term("mul", (t, t)), num(fmpq(k, k + 1))) for k in range(1, 500))),
            "compute",
        ),
    ),
    "a sum over huge denominators": (
        WORK,
        lambda: multiplied_out(add(v / (fmpz(10) ** 3000 + k) for k, v in enumerate(names(300)))),
    ),
    "a huge coefficient that does not lead": (WORK, lambda: multiplied_out((X + num(HUGE)) ** 400)),
    "a huge exponent": ("degree", lambda: multiplied_out((X + 1) ** (10**100))),
    "a power with many monomials": ("monomials", lambda: multiplied_out(add(names(6)) ** 90)),
    "many large powers": (WORK, lambda: multiplied_out(add((add(names(3)) + k) ** 60 for k in range(1, 300)))),
    "a long quotient of short polynomials": (
        WORK,
        lambda: multiplied_out(mul(v**90 - 1 for v in names(4)) * Term("pow", (mul(v - 1 for v in names(4)), num(-1)))),
    ),
    "a long remainder": (WORK, lambda: on(Term("exp", (X**300 / (X - add(names(5))),)), "expand", (), 1, premises=2)),
    "a hard factorisation": (
        WORK,
        lambda: on(Term("log", (mul(v**100 - 1 for v in names(4)) + 1,)), "expand", (), 1, premises=2),
    ),
    "a shared term in a normal form": (WORK, lambda: on(doubling(), "expand", (), 1, premises=2)),
    "many angles": (WORK, lambda: on(Term("sin", (add(names(40)),)), "expand", (), 1, premises=2)),
    "many atoms to compare": (WORK, lambda: on(add(Term("sin", (v,)) for v in names(1500)), "normalise", premises=1)),
    "many variables": (WORK, lambda: multiplied_out(add(names(20_000)))),
    "many sets of variables": (
        WORK,
        lambda: on(
            add(
                Term("exp", (Term("add", (wide, v)),))
                for wide in [add(names(3000))]
                for v in [var(f"w{k}") for k in range(1000)]
            ),
            "signs",
        ),
    ),
    "a shared branch": (
        WORK,
        lambda: to_data(
            Proof(
                "cut", (compare(nested(60, lambda t: Term("if", (compare(t, ">"), t, t)), X**-1), ">"),), (SIGNS, SIGNS)
            )
        ),
    ),
    "the derivative of a long product": (
        WORK,
        lambda: on(Term("mul", (Term("sin", (X,)),) * 20_000), "monotone", "x", ONE, 1, 0, premises=5),
    ),
    "a large Hessian": (
        WORK,
        lambda: on(Term("exp", (add(names(150)),)), "convex", tuple((v.value, ONE) for v in names(150)), premises=4),
    ),
    "many facts in a summand": (
        "monomials",
        lambda: on(dense(12, 4), "positivstellensatz", ((fmpq(1), (0,) * 30, ONE),), (), ()),
    ),
    "many functions at full precision": (
        WORK,
        lambda: on(
            add(
                Term("sin", (num(k),)) - Term("sin", (num(k) + Term("atan", (Term("exp", (num(-9000),)),)),))
                for k in range(1, 2000)
            ),
            "compute",
        ),
    ),
    "a sum of many roots": (
        WORK,
        lambda: on(
            add(Term("abs", ((roots() + k) ** 6 - (roots() + k) * (roots() + k) ** 5,)) for k in range(1, 200)),
            "compute",
        ),
    ),
    "a root of high order": ("degree", lambda: multiplied_out((num(2) ** fmpq(1, 10**9)) ** 10**9)),
    "a large decomposition": ("cell decomposition", lambda: on(dense(8, 4), "cells")),
    "roots that nearly meet": (WORK, lambda: on(X**100 - 2 * (2**300 * X - 1) ** 2, "univariate")),
    "shared steps": (WORK, shared_steps),
    "too many shared steps": ("200,000 steps", lambda: [["tuple"], *(["tuple", k, k] for k in range(50))]),
    "deep nesting": ("400 levels", lambda: [["var", "x"], *(["exp", k] for k in range(5000))]),
    "a long number": ("60,000 digits", lambda: [["num", "9" * 60_001]]),
    "many entries": ("150,000 entries", lambda: [["pi"]] * 150_001),
}
