"""Splits hypotheses into conjuncts, and reads terms as polynomials of degree at most 2 without expanding them."""

from collections.abc import Collection, Iterator

from lyapsym.kernel.terms import ONE, ZERO, Term, add, subterms

Quadratic = dict[tuple[str, ...], Term]
"""The coefficient of each product of names, sorted."""


def conjuncts(conditions: tuple[Term, ...]) -> Iterator[Term]:
    for condition in conditions:
        if condition.op == "and" or (condition.op == "or" and len(condition.args) == 1):
            yield from conjuncts(condition.args)
        else:
            yield condition


def coefficients_in(term: Term, name: str) -> list[Term] | None:
    """The two or three coefficients of the term in one variable, the constant first. None if it is not quadratic."""
    found = quadratic(term, (name,))
    if found is None:
        return None
    return [found.get((name,) * degree, ZERO) for degree in range(3 if (name, name) in found else 2)]


def quadratic(root: Term, names: Collection[str]) -> Quadratic | None:
    """The coefficients of `root` in `names`, or None unless it is written as a polynomial of degree at most 2."""
    found: dict[Term, Quadratic | None] = {}
    for term in subterms(root):
        if term.op == "var" and term.value in names:
            found[term] = {(term.value,): ONE}
        elif any(argument in found for argument in term.args):
            parts = [found.get(argument, {(): argument}) for argument in term.args]
            found[term] = None if None in parts else _combine(term, [part for part in parts if part])
    return found.get(root, {(): root})


def _combine(term: Term, parts: list[Quadratic]) -> Quadratic | None:
    if term.op == "add":
        return _collect([item for part in parts for item in part.items()])
    if term.op == "pow" and term.args[1].value == 2:
        parts = [parts[0], parts[0]]
    elif term.op != "mul":
        return None
    if sum(max(map(len, part)) for part in parts) > 2:
        return None
    product = parts[0]
    for part in parts[1:]:
        product = _collect([(tuple(sorted(a + b)), p * q) for a, p in product.items() for b, q in part.items()])
    return product


def _collect(items: list[tuple[tuple[str, ...], Term]]) -> Quadratic:
    groups: dict[tuple[str, ...], list[Term]] = {}
    for key, coefficient in items:
        groups.setdefault(key, []).append(coefficient)
    return {key: add(group) for key, group in groups.items()}
