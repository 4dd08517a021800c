"""Substitution, derivatives and expansion of terms. Two ops are added to those of the kernel.

| op | args | meaning |
| --- | --- | --- |
| `call NAME KIND I...` | the sample, a step, a point | one entry of what an unknown function, operator or set answers |
| guarded | source, condition, result | `result`, known only where `source` is defined and the condition holds |
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import combinations
from math import prod

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel.elementary import FUNCTIONS
from lyapsym.kernel.polynomials import is_integer
from lyapsym.kernel.terms import ONE, RELATIONS, ZERO, Term, add, compare, mul, subterms, var
from lyapsym.kernel.work import spend

Array = tuple[Term, ...]
"""The entries of a real, a vector or a matrix, row by row."""
Monomial = tuple[str, ...]
"""Sorted names, each as often as its power."""
Polynomial = dict[Monomial, Term]

_LARGEST_DETERMINANT = 5
_MOST_MONOMIALS = 5000


def both(conditions: Iterable[Term]) -> Term:
    return Term("and", tuple(conditions))


def conjuncts(*conditions: Term) -> list[Term]:
    return [part for whole in conditions for part in (conjuncts(*whole.args) if whole.op == "and" else [whole])]


def is_defined(term: Term) -> Term:
    return compare(0 * term, ">=")


def has_open_power(*roots: Term) -> bool:
    """Whether an exponent varies. A spec allows (-2)^y at whole y, but a goal of the kernel skips such points."""
    return any(term.op == "pow" and term.args[1].names for term in subterms(*roots))


def choose(condition: Term, yes: Term, no: Term) -> Term:
    return Term("if", (condition, yes, no))


def clamp(term: Term, low: Term, high: Term) -> Term:
    return Term("min", (Term("max", (term, low)), high))


def dot(first: Sequence[Term], second: Sequence[Term]) -> Term:
    return add(a**2 if a is b else a * b for a, b in zip(first, second, strict=True))


def minus(first: Sequence[Term], second: Sequence[Term]) -> Array:
    return tuple(a - b for a, b in zip(first, second, strict=True))


def guarded(source: Term, condition: Term, result: Term) -> Term:
    return Term("guarded", (source, condition, result))


def call(name: str, kind: str, places: Sequence[int], arguments: Array) -> Term:
    return Term(" ".join(["call", name, kind, *map(str, places)]), arguments)


def called(term: Term) -> tuple[str, str, tuple[int, ...]] | None:
    """The name, kind and places of a call."""
    if not term.op.startswith("call "):
        return None
    _, name, kind, *places = term.op.split()
    return name, kind, tuple(map(int, places))


def rebuilt(roots: Sequence[Term], change: Callable[[Term], Term]) -> Array:
    """With `change` applied to each subterm, after it was applied to the arguments."""
    done: dict[Term, Term] = {}
    for term in subterms(*roots):
        args = tuple([done[argument] for argument in term.args])
        done[term] = change(term if args == term.args else Term(term.op, args))
    return tuple(done[root] for root in roots)


def replaced(roots: Sequence[Term], values: Mapping[str, Term]) -> Array:
    """The terms with these values put for variables, all at once."""
    if all(root.names.isdisjoint(values) for root in roots):
        return tuple(roots)
    return rebuilt(roots, lambda term: values.get(term.value, term) if term.op == "var" else term)


def gradient(root: Term, names: Sequence[str]) -> Array:
    """Right wherever `root` is defined and `is_smooth` holds. At a kink it takes one branch."""
    moving = set(names)
    slopes: dict[Term, dict[str, Term]] = {}
    for term in subterms(root):
        if term.op == "var" or term.op in RELATIONS or term.op in ("and", "or") or moving.isdisjoint(term.names):
            slopes[term] = {term.value: ONE} if term.op == "var" and term.value in moving else {}
            continue
        inner = [slopes[argument] for argument in term.args]
        present = dict.fromkeys(name for each in inner for name in each)
        if term.op in ("if", "min", "max", "guarded"):
            slopes[term] = {name: _branch(term, [each.get(name, ZERO) for each in inner]) for name in present}
        else:
            outer = [(_partial(term, place), each) for place, each in enumerate(inner) if each]
            slopes[term] = {name: add(a * each[name] for a, each in outer if name in each) for name in present}
    return tuple(slopes[root].get(name, ZERO) for name in names)


def _branch(term: Term, slopes: list[Term]) -> Term:
    if term.op == "guarded":
        return slopes[2]
    if term.op == "if":
        return choose(term.args[0], *slopes[1:])
    first, second = term.args
    return choose(compare(first - second if term.op == "max" else second - first, ">"), *slopes)


def _partial(term: Term, place: int) -> Term:
    argument = term.args[place]
    if term.op == "add":
        return ONE
    if term.op == "mul":
        return mul(term.args[:place] + term.args[place + 1 :])
    if term.op == "abs":
        return choose(compare(argument, ">"), ONE, choose(compare(-argument, ">"), -ONE, ZERO))
    if term.op == "pow":
        base, exponent = term.args
        if place:
            return term * Term("log", (base,))
        if is_integer(exponent):
            return exponent if exponent in (ZERO, ONE) else exponent * base ** (exponent - 1)
        return choose(compare(base, "!="), exponent * base ** (exponent - 1), ZERO)
    if (parts := called(term)) is None:
        return FUNCTIONS[term.op].slope(term, argument)
    name, kind, places = parts
    if kind not in ("value", "grad", "map") or place < 2:
        raise Unsupported(f"No derivative of this use of `{name}` is known.")
    return call(name, {"value": "grad", "grad": "hess", "map": "slope"}[kind], (*places, place - 2), term.args)


def is_smooth(root: Term, names: Collection[str]) -> Term | None:
    """A condition that keeps away from every kink. None for a polynomial in the names and in calls."""
    needs, is_plain = [], True
    for term in subterms(root):
        if term.op in ("var", "add", "mul", "and", "or") or term.names.isdisjoint(names) or called(term):
            continue
        is_whole = term.op == "pow" and is_integer(term.args[1])
        is_plain = is_plain and is_whole and term.args[1].value >= 0
        if term.op in RELATIONS or term.op == "abs":
            needs.append(compare(term.args[0], "!="))
        elif term.op in ("min", "max"):
            needs.append(compare(term.args[0] - term.args[1], "!="))
        elif term.op == "pow" and not is_whole:
            needs.append(compare(term.args[0], ">"))
    return None if is_plain else both(needs)


def polynomial(root: Term, names: Collection[str], most_degree: int) -> Polynomial | None:
    """The coefficients in these variables, if it is written as a polynomial of at most that degree in them."""
    done: dict[Term, Polynomial] = {}
    for term in subterms(root):
        if term.names.isdisjoint(names):
            done[term] = {(): term}
        elif term.op == "var":
            done[term] = {(term.value,): ONE}
        elif term.op == "add":
            done[term] = _collected(item for argument in term.args for item in done[argument].items())
        else:
            factors = term.args
            if term.op == "pow" and is_integer(factors[1]) and 1 <= factors[1].value <= most_degree:
                factors = factors[:1] * int(factors[1].value)
            elif term.op != "mul":
                return None
            if sum(max(map(len, done[factor])) for factor in factors) > most_degree:
                return None
            product: Polynomial = {(): ONE}
            for factor in factors:
                if len(product) * len(done[factor]) > _MOST_MONOMIALS:
                    return None
                pairs = ((a, b) for a in product.items() for b in done[factor].items())
                product = _collected((tuple(sorted(m + n)), x * y) for (m, x), (n, y) in pairs)
            done[term] = product
    return done[root]


def _collected(items: Iterable[tuple[Monomial, Term]]) -> Polynomial:
    parts: dict[Monomial, list[Term]] = {}
    for monomial, coefficient in items:
        parts.setdefault(monomial, []).append(coefficient)
    return {monomial: add(each) for monomial, each in parts.items()}


def monomial_term(monomial: Monomial) -> Term:
    return mul(map(var, monomial))


def root_of(term: Term, name: str) -> Term | None:
    """The value of the variable at which a term that is affine in it vanishes."""
    parts = polynomial(term, {name}, 1)
    return -parts.get((), ZERO) / parts[(name,)] if parts and (name,) in parts else None


def rows_of(matrix: Array, columns: int) -> list[Array]:
    return [matrix[start : start + columns] for start in range(0, len(matrix), columns)]


def determinant(rows: Sequence[Array]) -> Term:
    if len(rows) > _LARGEST_DETERMINANT:
        raise Unsupported(f"Runs take determinants only up to the size {_LARGEST_DETERMINANT}.")
    return add(entry * cofactor(rows, 0, column) for column, entry in enumerate(rows[0])) if rows else ONE


def cofactor(rows: Sequence[Array], row: int, column: int) -> Term:
    return (-1) ** (row + column) * determinant([r[:column] + r[column + 1 :] for r in (*rows[:row], *rows[row + 1 :])])


def is_semidefinite(rows: Sequence[Array], relation: str = ">=") -> Term:
    """The condition that a symmetric matrix is semidefinite, by its principal minors; with `>`, definite."""
    determinant(rows)  # A large matrix is refused before its subsets are listed.
    subsets = (places for size in range(len(rows)) for places in combinations(range(len(rows)), size + 1))
    return both(compare(determinant([tuple(rows[i][j] for j in s) for i in s]), relation) for s in subsets)


def eliminated(rows: Sequence[Array], right: Array) -> tuple[Array, Array]:
    """The solution of a linear system, and its pivots. It is defined where none of them is 0."""
    spend(len(rows) ** 2)
    table = [[*row, end] for row, end in zip(rows, right, strict=True)]
    for place, lead in enumerate(table):
        for other in table:
            if other is not lead and other[place] is not ZERO:
                ratio = other[place] / lead[place]
                other[:] = [a if b is ZERO else a - ratio * b for a, b in zip(other, lead, strict=True)]
                other[place] = ZERO
    pivots = tuple(row[place] for place, row in enumerate(table))
    return tuple(row[-1] / pivot for row, pivot in zip(table, pivots, strict=True)), pivots


def count(lengths: Iterable[int]) -> int:
    """The number of entries of an array that is about to be made. It is charged as work."""
    total = prod(lengths)
    spend(total)
    return total
