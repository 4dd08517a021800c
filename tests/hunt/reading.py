"""The oracle's own reader of spec text, for the plain ASCII spelling. Python's grammar does the bracketing."""

import ast
import itertools
import operator
import re
from collections import defaultdict
from fractions import Fraction
from functools import cache, lru_cache, reduce
from typing import NamedTuple

import numpy as np

from tests.hunt.terms import FUNCTIONS, ONE, ZERO, BeyondReach, Term, choose, make, number, total

_TOKEN = re.compile(r"(?P<number>\d+(\.\d+)?([eE][-+]?\d+)?)|(?P<name>[A-Za-z_]\w*)|\.\.|\^|[<>!=]?=")
_SETTING = re.compile(r"^# --set (\w+)=(.*)", re.MULTILINE)
_ASSUMED_OF_F = re.compile(r"^assume (.*) # as (.*)", re.MULTILINE)
_DEFINITION = re.compile(r"(\w+)\s*(?:\((.*?)\))?\s*=(.*)")
_DECLARATION = re.compile(r"([^:~]*)(?::\s*(\w+)(?:\((.*?)\))?)?\s*(?:~(.*))?")
PI = 4 * make("atan", ONE)


def _in_python(token):
    if token["number"]:
        return f" '{token[0]}' "
    if token["name"]:
        return "or" if token[0] == "or" else f"_{token[0]}"
    return {"^": "**", "=": "==", "..": ","}.get(token[0], token[0])


@lru_cache(1 << 10)
def parse(text):
    try:
        return ast.parse(f"({_TOKEN.sub(_in_python, text)})", mode="eval").body
    except SyntaxError as error:
        raise BeyondReach(f"the spelling of `{text}`") from error


def _names(text):
    return [name.strip() for name in text.split(",")] if text else []


class Declaration(NamedTuple):
    names: list
    kind: str
    sizes: list
    distribution: str


class Spec:
    """Comments tell the rest: `# --set k=2` on a line, and after an assumption on F, `# as` a class that meets it."""

    def __init__(self, text):
        self.lines, self.definitions, self.settings = defaultdict(list), {}, dict(_SETTING.findall(text))
        text = _ASSUMED_OF_F.sub(r"everywhere \1\nexample \2", text)
        for line in re.sub(r"([,+*/(\[-])\s*\n", r"\1 ", re.sub(r"#.*", "", text)).splitlines():
            keyword, _, rest = line.strip().replace("F is ", "class ").partition(" ")
            if keyword == "let" or (keyword and not keyword.isalpha()):
                if not (definition := _DEFINITION.fullmatch(rest if keyword == "let" else line.strip())):
                    raise BeyondReach(f"the line `{line}`")
                self.definitions[definition[1]] = _names(definition[2]), definition[3]
            elif keyword:
                self.lines[keyword].append(rest.strip())
        declared = [item for keyword in ("var", "param", "random") for item in self.declared(keyword)]
        sizes = {size for item in declared for size in item.sizes if not size.isdigit()}
        self.sizes = sorted(sizes - self.settings.keys())
        self.fixed_sizes = {size: int(self.settings[size]) for size in sizes & self.settings.keys()}
        params = {name for item in self.declared("param") for name in item.names}
        self.definitions |= {name: ([], self.settings[name]) for name in params & self.settings.keys()}

    @property
    def is_of_a_class(self):
        """F has no formula."""
        sample = self.definitions.get("f")
        return bool(self.lines["class"]) and "F" not in self.definitions and (not sample or "F" in sample[1])

    @property
    def is_costly(self):
        """A mean over a noise vector, and a Hessian in a matrix, are written out, which is slow at large sizes."""
        has_matrix = any(item.kind in ("matrix", "symmetric") for item in self.declared("var"))
        return has_matrix or any(item.sizes for item in self.declared("random"))

    def declared(self, keyword):
        matches = [_DECLARATION.fullmatch(line) for line in self.lines[keyword]]
        return [Declaration(_names(m[1]), m[2] or "real", _names(m[3]), m[4]) for m in matches]


class Comparison(NamedTuple):
    """`relation` is one of <, <=, == and !=."""

    left: Term
    relation: str
    right: Term


def entries(value):
    return list(np.ravel(value))


def dot(left, right):
    return total(a * b for a, b in zip(entries(left), entries(right), strict=True))


def each(function, value):
    return np.frompyfunc(function, 1, 1)(value)


def least_eigenvalue(matrix):
    return make("eig", *entries(matrix)) if np.size(matrix) > 1 else entries(matrix)[0]


def _identity(size):
    return np.where(np.eye(int(size.value)), ONE, ZERO)


def _minors(matrix):
    @cache
    def minor(rows, columns):
        terms = (
            (-1) ** k * matrix[rows[0], column] * minor(rows[1:], columns[:k] + columns[k + 1 :])
            for k, column in enumerate(columns)
        )
        return total(terms) if rows else ONE

    return lambda row=None, column=None: minor(*(tuple(k for k in range(len(matrix)) if k != x) for x in (row, column)))


def _inverse(matrix):
    minor, span = _minors(matrix), range(len(matrix))
    return np.array([[(-1) ** (i + j) * minor(j, i) / minor() for j in span] for i in span])


def _times(left, right):
    return left * right if isinstance(left, Term) or isinstance(right, Term) else left @ right


def _power(base, exponent):
    return base**exponent if isinstance(base, Term) else reduce(_times, [base] * int(exponent.value))


def _if(conditions, then, otherwise):
    for left, relation, right in conditions:
        below = then if relation != "==" else otherwise
        at = then if "=" in relation and relation != "!=" else otherwise
        then = choose(right - left, below, choose(left - right, then if relation == "!=" else otherwise, at))
    return then


_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: _times,
    ast.Div: operator.truediv,
    ast.Pow: _power,
}
_RELATIONS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
BUILT_IN = {name: lambda x, name=name: make(name, x) for name in FUNCTIONS} | {
    "sqrt": lambda x: x ** Fraction(1, 2),
    "abs": lambda x: choose(x, x, -x),
    "min": lambda *terms: reduce(lambda a, b: choose(a - b, b, a), terms),
    "max": lambda *terms: reduce(lambda a, b: choose(a - b, a, b), terms),
    "if": _if,
    "dot": dot,
    "norm": lambda x: make("length", dot(x, x)),
    "trace": np.trace,
    "transpose": np.transpose,
    "outer": np.outer,
    "inv": _inverse,
    "det": lambda matrix: _minors(matrix)(),
    "I": _identity,
    "lambda_min": least_eigenvalue,
    "lambda_max": lambda matrix: -least_eigenvalue(-matrix),
}


def _compared(left, relation, right):
    if relation[0] == ">":
        left, relation, right = right, relation.replace(">", "<"), left
    if relation[0] == "<" and np.ndim(right - left) == 2:
        return [Comparison(ZERO, relation, least_eigenvalue(right - left))]
    return [Comparison(a, relation, b) for a, b in np.broadcast(left, right)]


def evaluate(node, names, bound):
    """A term, an array of terms, or a list of comparisons. `names` knows what the spec declares."""

    def value(part, more=None):
        return evaluate(part, names, bound | (more or {}))

    match node:
        case ast.Constant(digits):
            return number(Fraction(digits))
        case ast.Name(name):
            return bound[name[1:]] if name[1:] in bound else names.lookup(name[1:], bound)
        case ast.UnaryOp(sign, operand):
            return -value(operand) if isinstance(sign, ast.USub) else value(operand)
        case ast.BinOp(left, operation, right) if type(operation) in _OPERATORS:
            return _OPERATORS[type(operation)](value(left), value(right))
        case ast.List(items):
            parts = [value(item) for item in items]
            # The gradient in vars of different shapes is one long vector.
            return np.array(parts) if len(set(map(np.shape, parts))) == 1 else np.hstack(list(map(entries, parts)))
        case ast.Tuple(conditions):
            return [part for condition in conditions for part in value(condition)]
        case ast.Compare(first, relations, others):
            pairs = zip(itertools.pairwise(map(value, [first, *others])), relations, strict=True)
            return [part for (a, b), relation in pairs for part in _compared(a, _RELATIONS[type(relation)], b)]
        case ast.Subscript(ast.Name("_E"), inside) if not names.declares("E"):
            return each(names.mean, value(inside))
        case ast.Subscript(array, index):
            return value(array)[tuple(int(value(k).value) - 1 for k in getattr(index, "elts", [index]))]
        case ast.Call(ast.Name("_sum"), [ast.Compare(ast.Name(index), _, [low]), high, body]):
            span = range(int(value(low).value), int(value(high).value) + 1)
            return total(value(body, {index[1:]: number(k)}) for k in span)
        case ast.Call(ast.Name(name), args):
            return names.call(name[1:], [value(arg) for arg in args], bound)
    raise BeyondReach(f"the construct `{ast.unparse(node)}`")
