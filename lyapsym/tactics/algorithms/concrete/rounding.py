"""Short numbers in the settings and the bounds of a method on a formula."""

from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from math import ceil, floor, log10

from flint import fmpq

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel.evaluate import value
from lyapsym.language.library import Form
from lyapsym.language.method_resolver import names_in
from lyapsym.language.problem import Expr
from lyapsym.language.tree import Node, unparse
from lyapsym.language.typed_text import Writer
from lyapsym.logic.algorithms.concrete.transfer import Transfer
from lyapsym.logic.algorithms.examples.interpreter import Interpreter
from lyapsym.report.model import Report
from lyapsym.tactics.algorithms.best_bounds import decimal


def _rounded(size: float, scale: float, is_upward: bool) -> fmpq:
    """To three digits of `scale`."""
    grid = fmpq(10) ** (floor(log10(scale)) - 2)
    return grid * (ceil(size / float(grid) * (1 + 1e-13)) if is_upward else floor(size / float(grid) * (1 + 1e-13)))


def convenient(form: Form, constants: dict[str, str]) -> dict[str, str]:
    """A little less strong convexity, so that it is below L, and a root of their ratio is a short number."""
    with suppress(KeyError, ValueError):
        modulus, limit = (fmpq(*Fraction(constants[name]).as_integer_ratio()) for name in ("mu", "L"))
        modulus = min(modulus, limit * fmpq(99, 100))
        if "sqrt(mu/L)" in form.text:
            root = float(modulus / limit) ** 0.5
            modulus = min(modulus, limit * _rounded(root, root, False) ** 2)
        return constants | {"mu": decimal(modulus)}
    return constants


def short_bounds(transfer: Transfer, inner: Report) -> dict[str, str]:
    """The inner bounds with their numbers rounded up, where that is shown to make them no smaller."""
    problem, found = transfer.written, dict[str, str]()
    if not transfer.plan.facts or problem.params or problem.sizes:
        return found
    terms, write = Interpreter(problem, {}), Writer(replace(problem, lets=()))

    def size(formula: Expr) -> float:
        return float(value(terms.term(formula)))  # type: ignore[arg-type]

    def short(node: Expr, is_upward: bool, is_base: bool = False) -> Node:
        """Every part is positive, but for one that is taken away."""
        if not names_in(node):
            if len(write(node)) <= 4 or size(node) <= 0:
                return write.node(node)
            scale = 1 - size(node) if is_base and 0.5 < size(node) < 1 else size(node)
            text = decimal(rounded := _rounded(size(node), scale, is_upward))
            return Node("number", value=text if "/" not in text else f"{float(rounded):g}")
        if node.op == "pow" and not names_in(node.args[0]):
            return Node("pow", (short(node.args[0], is_upward, True), write.node(node.args[1])))
        turned = {"neg": (0,), "div": (1,)}.get(node.op, ())
        return replace(
            write.node(node), args=tuple(short(x, is_upward != (k in turned)) for k, x in enumerate(node.args))
        )

    checks = {own: check for check, own in transfer.inner_ids.items()}
    for check, bound in ((checks[each.check], each.bound) for each in inner.guarantees):
        with suppress(Unsupported, ValueError, OverflowError):
            exact = transfer.plain(bound)
            text = unparse(short(transfer.context.formula(exact, ("T",)), True))
            if check.startswith("measure") and text != exact and transfer.is_below(exact, text):
                found[check] = text
    return found
