"""Between sympy expressions and the kernel's terms."""

import math
from functools import lru_cache, reduce

import sympy
from flint import fmpq
from sympy import Expr, S

from lyapsym.calculus.conditions import Comparison, Condition, Junction
from lyapsym.calculus.scalars import Absolute, Cases, Greatest, Least, symbols_in
from lyapsym.kernel import elementary, terms
from lyapsym.kernel.evaluate import decimal
from lyapsym.kernel.terms import Term

FUNCTIONS = {name: getattr(sympy, name) for name in elementary.FUNCTIONS if name != "abs"}
FUNCTIONS |= {"abs": Absolute, "min": Least, "max": Greatest}
_NAMES = {function: name for name, function in FUNCTIONS.items()} | {sympy.Abs: "abs"}
_RELATIONS = {"<": ">", "<=": ">=", "==": "==", "!=": "!="}
_UNDEFINED = Term("pow", (terms.ZERO, terms.num(-1)))


@lru_cache(maxsize=1 << 16)
def to_term(expr: Expr) -> Term:
    if expr.is_Rational:
        return terms.num(fmpq(int(expr.p), int(expr.q)))
    if expr.is_Symbol:
        return terms.var(expr.name)
    if expr.is_Add or expr.is_Mul:
        return (terms.add if expr.is_Add else terms.mul)(map(to_term, expr.args))
    if expr.is_Pow:
        return to_term(expr.base) ** to_term(expr.exp)
    if isinstance(expr, Cases):
        test, above, otherwise = map(to_term, expr.args)
        return Term("if", (terms.compare(test, ">"), above, otherwise))
    if expr.func in _NAMES:
        return Term(_NAMES[expr.func], tuple(map(to_term, expr.args)))
    if isinstance(expr, sympy.cot):
        return to_term(sympy.cos(expr.args[0])) / to_term(sympy.sin(expr.args[0]))
    # What is left is sympy's word for a division by zero or the root of a negative number.
    return {S.Pi: terms.PI, S.Exp1: Term("exp", (terms.ONE,))}.get(expr, _UNDEFINED)


def approximately(number: Expr) -> float:
    """NaN where it is undefined. `float` fails on a kink of an irrational number."""
    return float(number) if number.is_Rational else float(decimal(to_term(number), digits=15) or math.nan)


def condition_term(condition: Condition) -> Term:
    if isinstance(condition, Junction):
        return Term(condition.op, tuple(map(condition_term, condition.parts)))
    assert isinstance(condition, Comparison)
    return terms.compare(to_term(condition.right) - to_term(condition.left), _RELATIONS[condition.relation])


def from_term(root: Term, source: Expr = S.Zero) -> Expr:
    """Names that are symbols of `source` come back as those, with their meanings."""
    symbols = {symbol.name: symbol for symbol in symbols_in(source)}
    done: dict[Term, Expr] = {}
    for term in terms.subterms(root):
        args = [done[argument] for argument in term.args]
        if term.op == "num":
            done[term] = sympy.Rational(int(term.value.p), int(term.value.q))
        elif term.op == "var":
            done[term] = symbols.get(term.value) or sympy.Symbol(term.value)
        elif term.op in ("min", "max"):
            done[term] = reduce(FUNCTIONS[term.op], args)
        else:
            done[term] = _BUILDERS[term.op](*args)
    return done[root]


_BUILDERS = FUNCTIONS | {
    "add": sympy.Add,
    "mul": sympy.Mul,
    "pow": sympy.Pow,
    "pi": lambda: S.Pi,
    "if": Cases,
    ">": lambda test: test,
}
