"""Asks one other prover about one claim: `peers.py PROVER CLAIM.json`. With no arguments, lists those installed.

It needs nothing of lyapsym, so it runs in the peers' own environment. A formula is [op, value, *arguments].
"""

import json
import sys
from fractions import Fraction
from importlib.util import find_spec
from pathlib import Path
from typing import Any

Claim = dict[str, Any]
Formula = list[Any]

_ANSWERS = {"unsat": "proved", "sat": "refuted"}
_OPERATORS = {
    "add": "+",
    "neg": "-",
    "mul": "*",
    "div": "/",
    "==": "=",
    "!=": "distinct",
    "if": "ite",
    "atan": "arctan",
}


class Script:
    """The negation of a claim in SMT-LIB. Roots and logarithms are new variables, with the equations that fix them."""

    def __init__(self, claim: Claim) -> None:
        self._lines = [f"(declare-const v_{name} Real)" for name in claim["names"]]
        self._names: dict[str, str] = {}
        self.is_transcendental = False
        facts = [*map(self._term, claim["hypotheses"]), f"(not {self._term(claim['claim'])})"]
        self.text = "\n".join([*self._lines, *(f"(assert {fact})" for fact in facts)])

    def _named(self, definition: str) -> str:
        """A variable for which `definition` holds, with @ standing for it."""
        if definition not in self._names:
            name = self._names[definition] = f"n_{len(self._names)}"
            self._lines += [f"(declare-const {name} Real)", f"(assert {definition.replace('@', name)})"]
        return self._names[definition]

    def _term(self, formula: Formula) -> str:
        op, value, *arguments = formula
        if op == "number":
            number = Fraction(value)
            size = f"(/ {abs(number.numerator)}.0 {number.denominator}.0)"
            return size if number >= 0 else f"(- {size})"
        if op == "name":
            return f"v_{value}"
        parts = list(map(self._term, arguments))
        if op == "sqrt" or (op == "pow" and arguments[1][0] == "number"):
            return self._power(parts[0], Fraction(1, 2) if op == "sqrt" else Fraction(arguments[1][1]))
        if op in ("abs", "min", "max"):
            best, *others = [parts[0], f"(- {parts[0]})"] if op == "abs" else parts
            for other in others:
                best = f"(ite ({'<' if op == 'min' else '>'} {best} {other}) {best} {other})"
            return best
        op = value if op == "compare" else op
        if op in ("pi", "pow", "exp", "log", "sin", "cos", "tan", "atan", "sinh", "cosh", "tanh"):
            return self._function(op, *parts)
        return f"({_OPERATORS.get(op, op)} {' '.join(parts)})"

    def _power(self, base: str, exponent: Fraction) -> str:
        if exponent.denominator > 1:
            base = self._named(f"(and (>= @ 0.0) (= (* {'@ ' * exponent.denominator}) {base}))")
        product = f"(* 1.0 1.0 {f'{base} ' * abs(exponent.numerator)})"
        return product if exponent >= 0 else f"(/ 1.0 {product})"

    def _function(self, op: str, argument: str = "", exponent: str = "") -> str:
        self.is_transcendental = True
        if op in ("log", "pow"):
            logarithm = self._named(f"(= (exp @) {argument})")
            return logarithm if op == "log" else f"(exp (* {exponent} {logarithm}))"
        odd, even = (f"({sign} (exp {argument}) (exp (- {argument})))" for sign in "-+")
        special = {"pi": "real.pi", "sinh": f"(/ {odd} 2.0)", "cosh": f"(/ {even} 2.0)", "tanh": f"(/ {odd} {even})"}
        return special.get(op, f"({_OPERATORS.get(op, op)} {argument})")


def with_z3(claim: Claim) -> str:
    import z3

    script = Script(claim)
    if script.is_transcendental:
        return "unknown"
    solver = z3.Solver()
    solver.from_string(script.text)
    return _ANSWERS.get(str(solver.check()), "unknown")


def with_cvc5(claim: Claim) -> str:
    import cvc5

    script, solver = Script(claim), cvc5.Solver(cvc5.TermManager())
    logic = "QF_NRAT" if script.is_transcendental else "QF_NRA"
    parser = cvc5.InputParser(solver)
    parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, f"(set-logic {logic})\n{script.text}", "claim")
    while not (command := parser.nextCommand()).isNull():
        command.invoke(solver, parser.getSymbolManager())
    return _ANSWERS.get(str(solver.checkSat()), "unknown")


def _to_sympy(claim: Claim) -> tuple[list[Any], Any]:
    """The hypotheses and the claim, as relations."""
    import sympy

    operations = {
        "add": sympy.Add,
        "mul": sympy.Mul,
        "neg": lambda a: -a,
        "div": lambda a, b: a / b,
        "pow": sympy.Pow,
        "abs": sympy.Abs,
        "min": sympy.Min,
        "max": sympy.Max,
        "and": sympy.And,
        "pi": lambda: sympy.pi,
        "if": lambda test, a, b: sympy.Piecewise((a, test), (b, True)),
    }

    def build(formula: Formula) -> Any:
        op, value, *arguments = formula
        parts = list(map(build, arguments))
        if op in ("number", "name"):
            return sympy.Rational(Fraction(value)) if op == "number" else sympy.Symbol(value, real=True)
        if op == "compare":
            return sympy.Rel(*parts, value, evaluate=False)
        return (operations.get(op) or getattr(sympy, op))(*parts)

    return [part for h in claim["hypotheses"] for part in sympy.And.make_args(build(h))], build(claim["claim"])


def with_sympy(claim: Claim) -> str:
    """Reads the sign off the factors, or in one variable finds the minimum or solves the inequality."""
    import sympy

    hypotheses, conclusion = _to_sympy(claim)
    margin = conclusion.gts - conclusion.lts
    if sympy.factor(margin).is_nonnegative:
        return "proved"
    if len(claim["names"]) > 1:
        return "proved" if sympy.simplify(margin).is_nonnegative else "unknown"
    (x,) = margin.free_symbols
    region = sympy.And(*hypotheses).as_set() if hypotheses else sympy.Reals
    try:
        return "proved" if sympy.minimum(margin, x, region) >= 0 else "refuted"
    except (NotImplementedError, TypeError, ValueError):
        is_empty = sympy.solveset(margin < 0, x, region).is_empty
    return "unknown" if is_empty is None else "proved" if is_empty else "refuted"


def with_triples(claim: Claim) -> str:
    from triples import sum_of_squares

    hypotheses, conclusion = _to_sympy(claim)
    limits = [h.gts - h.lts for h in hypotheses if h.rel_op not in ("==", "!=")]
    equations = [h.lhs - h.rhs for h in hypotheses if h.rel_op == "=="]
    return "unknown" if sum_of_squares(conclusion.gts - conclusion.lts, limits, equations) is None else "proved"


PEERS = {"z3": with_z3, "cvc5": with_cvc5, "sympy": with_sympy, "triples": with_triples}

if __name__ == "__main__":
    if len(sys.argv) == 1:
        print(*filter(find_spec, PEERS))
    else:
        print(PEERS[sys.argv[1]](json.loads(Path(sys.argv[2]).read_text(encoding="utf-8"))))
