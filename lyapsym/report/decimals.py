"""Formulas made easy on the eye. Each change keeps the value, or cuts digits off and marks the cut with `…`.

So nothing that a reader copies has been rounded to the unsafe side.
"""

import math
import re
from decimal import ROUND_CEILING, ROUND_DOWN, ROUND_FLOOR, Context, Decimal, localcontext
from fractions import Fraction

from lyapsym.language.tree import Node, quotient, unparse
from lyapsym.language.vocabulary import REAL_FUNCTIONS
from lyapsym.report.products import factors

MOST_DIGITS = 8
_SIGNIFICANT, _MOST_ENTRIES = 4, 16
_WORKING = Context(prec=120, Emin=-(10**9), Emax=10**9)
_EXACT_FUNCTIONS = {"sqrt": Decimal.sqrt, "exp": Decimal.exp, "log": Decimal.ln, "abs": abs, "min": min, "max": max}
_NUMBER = r"[\d.]+(?:e-?\d+)?"
_ONE = Node("number", value="1")


def readable(node: Node, is_exact: bool = False) -> Node:
    """Unless it `is_exact`, no number keeps more than `MOST_DIGITS` digits."""
    with localcontext(_WORKING):
        return _tidied(node, is_exact)


def in_digits(node: Node) -> Node | None:
    """The first digits of a constant, where they help a reader, as they do not for `1/4` or `0.3`."""
    with localcontext(_WORKING):
        value = _value(node)
        if value is None or re.fullmatch(r"-?([\d.]+(e-?\d+)?|\d/\d|1 - [\d.e-]+)", unparse(node)):
            return None
        return _decimal(value, _SIGNIFICANT)


def logarithm(node: Node) -> float | None:
    """To base 10, of a positive constant, however small."""
    with localcontext(_WORKING, prec=40):
        value = _value(node)
        return float(value.log10()) if value and value > 0 else None


def widened(low: str, high: str) -> list[Node]:
    """The ends of an interval, rounded outwards and in one format. Each is a decimal or a fraction."""
    with localcontext(_WORKING):
        ends = [Decimal(end.numerator) / end.denominator for end in map(Fraction, (low, high))]
        size = max(map(abs, ends)).adjusted()
        power = 0 if -3 <= size < MOST_DIGITS - 1 else size
        ends = [end.scaleb(-power).normalize() for end in ends]
        needed = max(0, *(-int(end.as_tuple().exponent) for end in ends))
        unit = Decimal(10) ** -min(needed, MOST_DIGITS - 2 - max(size - power, -1))
        ends = [ends[0].quantize(unit, ROUND_FLOOR), ends[1].quantize(unit, ROUND_CEILING)]
    numbers = [Node("number", value=f"{abs(end):f}" + f"e{power}" * bool(power) if end else "0") for end in ends]
    return [Node("neg", (number,)) if end < 0 else number for end, number in zip(ends, numbers, strict=True)]


def coarser(texts: list[str], distance: str) -> tuple[list[str], str]:
    """The decimals of a point, all cut to one place at which none is long, and a distance that allows for that."""
    entries = [Decimal(x) for text in texts for x in re.findall(_NUMBER, text)]
    is_decimal = not any("/" in text for text in texts)
    places = MOST_DIGITS - max(1, *(x.adjusted() + 1 for x in entries))
    if not is_decimal or all(-int(x.normalize().as_tuple().exponent) <= places for x in entries):
        return texts, distance
    unit = Decimal(10) ** -places
    far = Decimal(float(Fraction(distance))) + unit * Decimal(len(entries)).sqrt()
    cut = [re.sub(_NUMBER, lambda x: f"{Decimal(x[0]).quantize(unit, ROUND_DOWN, _WORKING):f}", text) for text in texts]
    return cut, f"{Context(1, ROUND_CEILING).plus(far):e}".replace("+", "")


def count(number: int) -> Node | str:
    return f"{number:,}" if number < 10**MOST_DIGITS else readable(Node("number", value=str(number)))


def _value(node: Node) -> Decimal | None:
    values = []
    for argument in node.args:
        if (value := _value(argument)) is None:
            return None
        values.append(value)
    try:
        match node.op, node.value:
            case "number", spelling:
                return Decimal(spelling)
            case "name", "pi":
                return Decimal(math.pi)
            case "add", _:
                return sum(values, Decimal(0))
            case "neg", _:
                return -values[0]
            case "mul", _:
                return math.prod(values, start=Decimal(1))
            case "div", _:
                return values[0] / values[1]
            case "pow", _:
                return _finite(values[0] ** values[1])
            case "call", name if name in _EXACT_FUNCTIONS:
                return _finite(_EXACT_FUNCTIONS[name](*values))  # type: ignore[operator]
            case "call", name if name in REAL_FUNCTIONS:
                return Decimal(getattr(math, name)(*values))
    except (ArithmeticError, ValueError, TypeError):
        pass
    return None


def _finite(value: Decimal) -> Decimal | None:
    return value if value.is_finite() else None


def _tidied(node: Node, is_exact: bool, is_negated: bool = False) -> Node:
    if node.op in ("number", "mul", "div"):
        return _product(node, is_exact, is_negated)
    if node.op == "neg" and node.args[0].op in ("mul", "div"):
        return _product(node.args[0], is_exact, True)
    args = [_tidied(argument, is_exact) for argument in node.args]
    if node.op == "list" and not is_exact and len(args) > _MOST_ENTRIES:
        args = [*args[: _MOST_ENTRIES // 2], Node("name", value="…")]
    if node.op == "add" and args[0].op == "neg" and (plus := next((x for x in args if x.op != "neg"), None)):
        args.remove(plus)
        args.insert(0, plus)
    return Node(node.op, tuple(args), node.value)


def _negated(node: Node) -> Node:
    return node.args[0] if node.op == "neg" else Node("neg", (node,))


def _product(node: Node, is_exact: bool, is_negated: bool) -> Node:
    """With one coefficient in front, and a minus sign taken into a difference: `-a/(b - 2)` is `a/(2 - b)`."""
    numbers, others = [], []
    for factor, is_above in factors(node):
        if factor.op == "neg":
            factor, is_negated = factor.args[0], not is_negated
        if factor.op == "number" and factor.number:
            numbers.append((factor, is_above))
        else:
            others.append((factor if factor.op == "number" else _tidied(factor, is_exact), is_above))
    for k, (factor, is_above) in enumerate(others):
        if is_negated and factor.op == "add" and any(term.op == "neg" for term in factor.args):
            terms = sorted(map(_negated, factor.args), key=lambda term: term.op == "neg")
            others[k], is_negated = (Node("add", tuple(terms)), is_above), False
    parts = [*_coefficient(numbers, is_exact, bool(others)), *others]
    result = quotient([x for x, is_above in parts if is_above], [x for x, is_above in parts if not is_above])
    return Node("neg", (result,)) if is_negated else result


def _digits(spelling: str) -> int:
    return sum(map(str.isdigit, spelling.lower().partition("e")[0]))


def _coefficient(numbers: list[tuple[Node, bool]], is_exact: bool, is_beside: bool) -> list[tuple[Node, bool]]:
    written = [(number, is_above) for number, is_above in numbers if number != _ONE]
    ratio = math.prod((x.number if is_above else 1 / x.number for x, is_above in written), start=Fraction(1))
    if sum(len(number.value) for number, _ in written) < 100 and all(x.value.isdigit() for x, _ in written):
        ends = ((ratio.numerator, True), (ratio.denominator, False))
        written = [(Node("number", value=str(end)), is_above) for end, is_above in ends if end != 1]
    value = Decimal(ratio.numerator) / Decimal(ratio.denominator)
    longest = max((_digits(number.value) for number, _ in written), default=0)
    is_whole = ratio == Fraction(value)
    is_near_one = not is_beside and 0 < 1 - value < Decimal("0.01")
    length = len((1 - value if is_near_one else value).normalize().as_tuple().digits)
    is_neater = ratio.denominator >= (1000 if is_beside and ratio.numerator < 10 else 10)
    is_neater &= length <= longest or (length <= 3 and ratio.denominator % 5 == 0 and not is_beside)
    if is_whole and longest > MOST_DIGITS > length and not is_near_one:
        return [(_decimal(value, MOST_DIGITS), True)]
    if (
        is_whole
        and length <= _SIGNIFICANT + 1
        and (longest > MOST_DIGITS or is_neater and (length < 3 or longest > 2 or not is_beside))
    ):
        return [(_decimal(value, MOST_DIGITS), True)]
    return written if is_exact or longest <= MOST_DIGITS else [(_decimal(value, _SIGNIFICANT), True)]


def _decimal(value: Decimal, significant: int) -> Node:
    if value < 0:
        return Node("neg", (_decimal(-value, significant),))
    if 0 < 1 - value < Decimal("0.01"):  # All that matters in a rate like this is its distance from 1.
        return Node("add", (_ONE, _decimal(value - 1, significant)))
    if value == value.to_integral_value() and value < 10**6:
        return Node("number", value=str(int(value)))
    cut = Context(prec=significant, rounding=ROUND_DOWN, Emin=_WORKING.Emin, Emax=_WORKING.Emax).plus(value)
    cut, mark = (cut.normalize(), "") if cut == value else (cut, "…")
    plain = f"{cut:f}"
    if -5 < cut.adjusted() < (significant if mark else 6) and _digits(plain) <= MOST_DIGITS:
        return Node("number", value=plain + mark)
    return Node("number", value=f"{cut:e}".replace("e", f"{mark}e").replace("+", ""))
