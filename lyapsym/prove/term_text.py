"""Terms as text in the syntax of a spec."""

from flint import fmpq

from lyapsym.kernel.polynomials import is_integer
from lyapsym.kernel.terms import RELATIONS, ZERO, Term, num

_SUM, _PRODUCT, _POWER, _ATOM = range(4)


def spell(term: Term) -> str:
    if term.op in RELATIONS:
        return f"{spell(term.args[0])} {term.op} 0"
    if term.op in ("and", "or"):
        parts = (f"({spell(part)})" if part.op in ("and", "or") else spell(part) for part in term.args)
        return f" {term.op} ".join(parts) or ("true" if term.op == "and" else "false")
    return _spelled(term)[0]


def _inside(term: Term, level: int) -> str:
    text, own = _spelled(term)
    return text if own >= level else f"({text})"


def _spelled(term: Term) -> tuple[str, int]:
    """The text, and how tightly it binds."""
    if term.op in ("var", "pi"):
        return term.value or "pi", _ATOM
    if term.op == "num":
        return str(term.value), _SUM if term.value < 0 else _ATOM if is_integer(term) else _PRODUCT
    if term.op == "add":
        texts = [
            _inside(part, _PRODUCT) if part.op == "add" else spell(part) for part in term.args if part is not ZERO
        ] or ["0"]
        texts.sort(key=lambda text: text.startswith("-"))
        return texts[0] + "".join(f" - {t[1:]}" if t.startswith("-") else f" + {t}" for t in texts[1:]), _SUM
    if term.op == "mul" or _is_reciprocal(term):
        return _quotient(term.args if term.op == "mul" else (term,))
    if term.op == "pow" and term.args[1] is num(fmpq(1, 2)):
        return f"sqrt({spell(term.args[0])})", _ATOM
    if term.op == "pow":
        return "^".join(_inside(part, _ATOM) for part in term.args), _POWER
    return f"{term.op}({', '.join(map(spell, term.args))})", _ATOM


def _is_reciprocal(term: Term) -> bool:
    return term.op == "pow" and term.args[1].op == "num" and term.args[1].value < 0


def _quotient(factors: tuple[Term, ...]) -> tuple[str, int]:
    coefficient = fmpq(1)
    top, bottom = [], []
    for factor in factors:
        if factor.op == "num":
            coefficient *= factor.value
        elif _is_reciprocal(factor):
            bottom.append(_inside(factor.args[0] ** -factor.args[1], _POWER))
        else:
            top.append(_inside(factor, _PRODUCT))
    top = [str(abs(coefficient.p))] * (abs(coefficient.p) != 1 or not top) + top
    bottom = [str(coefficient.q)] * (coefficient.q != 1) + bottom
    text = "*".join(top) + ("" if not bottom else f"/{bottom[0]}" if len(bottom) == 1 else f"/({'*'.join(bottom)})")
    return (f"-{text}", _SUM) if coefficient < 0 else (text, _PRODUCT)
