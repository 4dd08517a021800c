"""Random matrices that do not commute, and the value that each atom has for them."""

import itertools

import numpy as np
import sympy

from lyapsym.calculus.arrays import Eigenvalue
from lyapsym.calculus.conditions import Comparison, Statement, at_most, conjuncts
from lyapsym.calculus.frames import Frame
from lyapsym.calculus.matrices.notation import notation_of
from lyapsym.calculus.matrices.quantities import AnyEigenvalue, LogDeterminant, OperatorNorm, Total, atoms_in
from lyapsym.calculus.matrices.relaxation import Relaxation
from lyapsym.calculus.matrices.restatement import Restated
from lyapsym.calculus.model import Model
from lyapsym.calculus.scalars import Absolute
from lyapsym.calculus.words import Determinant, Inverse, Trace
from lyapsym.kernel.goal import Proved
from lyapsym.language.reader import parse_problem
from lyapsym.prove.stages import IN_PROCESS

SIZES = range(1, 7)
SPEC = """
param W, M, C, A, B, S : symmetric(n)
param Z : matrix(n, n)
param X, Y : matrix(m, n)
param x, y : vector(n)
assume W > 0, I(n) <= M <= 4*I(n), -3*I(n) <= C <= I(n), 0 <= A <= B, transpose(X)*X <= 2*I(n)
"""


def with_spectrum(random, eigenvalues):
    rotation, _ = np.linalg.qr(random.normal(size=(len(eigenvalues),) * 2))
    return rotation * eigenvalues @ rotation.T


def draw(random, n):
    """Values for `SPEC`. Spectra reach their ends, A is singular, and S, Z and Y are free."""
    m, scale = int(random.integers(1, 7)), random.choice([0.2, 1, 3])
    x_matrix = random.normal(size=(m, n))
    a = with_spectrum(random, random.choice([0, 0.3, 2], n))
    return {
        "W": with_spectrum(random, scale * random.uniform(0.2, 2, n)),
        "M": with_spectrum(random, random.choice([1, 2.5, 4], n)),
        "C": with_spectrum(random, random.choice([-3, -0.2, 1], n)),
        "A": a,
        "B": a + with_spectrum(random, random.choice([0, 1], n)),
        "S": with_spectrum(random, scale * random.normal(size=n)),
        "Z": scale * random.normal(size=(n, n)),
        "X": x_matrix * np.sqrt(2) / np.linalg.norm(x_matrix, 2),
        "Y": scale * random.normal(size=(m, n)),
        "x": random.normal(size=(n, 1)),
        "y": scale * random.normal(size=(n, 1)),
        "n": n,
        "m": m,
    }


class Point:
    def __init__(self, values):
        self.values = values

    def letter(self, letter):
        inverse = letter.meaning
        value = np.linalg.inv(self.block(inverse.of)) if isinstance(inverse, Inverse) else self.values[letter.name]
        return value.T if letter.transposed else value

    def word(self, word):
        return np.linalg.multi_dot(list(map(self.letter, word))) if len(word) > 1 else self.letter(word[0])

    def block(self, block):
        unit = np.eye(self.values.get(block.rows, block.rows))
        return sum(self(coefficient) * (self.word(word) if word else unit) for word, coefficient in block.terms)

    def choices(self, atom):
        """Every value that the atom may stand for."""
        match atom.meaning:
            case Trace(word):
                return [np.trace(self.word(word))]
            case Determinant(of):
                return [np.linalg.det(self.block(of))]
            case LogDeterminant(of):
                return [np.linalg.slogdet(self.block(of))[1]]
            case Total(value):
                return [self(value)]
            case OperatorNorm(of):
                return [np.linalg.norm(self.letter(of), 2)]
            case Eigenvalue(of, sign):
                return [np.linalg.eigvalsh(self.block(of.only))[-1 if sign > 0 else 0]]
            case AnyEigenvalue(pivot, index):
                spectrum = np.linalg.eigvalsh(self.word(pivot))
                if not index.startswith("arg"):
                    return list(spectrum)
                function = sympy.lambdify("x", index[7:-1].replace("#", ""))
                return [(min if index.startswith("argmin") else max)(spectrum, key=function)]
        raise AssertionError(atom)

    def __call__(self, expr, known=None):
        known = {atom: self.choices(atom)[0] for atom in atoms_in(expr) if atom not in (known or {})} | (known or {})
        return _number(expr, known | {sympy.Symbol(name): value for name, value in self.values.items()})

    def always(self, condition, atoms):
        """Whether it holds, up to rounding, whichever eigenvalues the atoms stand for."""
        choices = itertools.product(*map(self.choices, atoms))
        return all(self._holds(condition, dict(zip(atoms, choice, strict=True))) for choice in choices)

    def _holds(self, condition, known):
        if not isinstance(condition, Comparison):
            return (all if condition.op == "and" else any)(self._holds(part, known) for part in condition.parts)
        left, right = self(condition.left, known), self(condition.right, known)
        slack = 1e-7 * (1 + abs(left) + abs(right))
        if condition.relation == "!=":
            return left != right
        return abs(left - right) <= slack if condition.relation == "==" else left <= right + slack


def _number(expr, known):
    if expr.is_Symbol or expr.is_Rational:
        return float(known.get(expr, expr))
    values = [_number(argument, known) for argument in expr.args]
    if expr.is_Pow:
        return (values[0] if expr.exp.is_Integer else max(values[0], 0)) ** values[1]
    functions = {sympy.Add: sum, sympy.Mul: np.prod, sympy.log: np.log, sympy.exp: np.exp, Absolute: np.abs}
    return float(np.sum(functions[expr.func](values)))


def holds(statement):
    return isinstance(IN_PROCESS.run(Frame({}, {}, {}, str).goal(statement, ["m", "n"]), _LEMMAS), Proved)


_LEMMAS = {}


def relaxation_of(*formulas):
    """Of the statement that these are not negative, under `SPEC` and in its own letters."""
    problem = parse_problem(SPEC + "\n".join(f"claim {formula} >= 0" for formula in formulas))
    model = Model(problem)
    assumed = conjuncts(*(model.formulas(written.expr).value for written in problem.assumptions))
    total = sum(model.formulas(claim.expr).value.gap for claim in problem.claims)
    notation = notation_of(model)
    return Relaxation(Restated(Statement(tuple(assumed), at_most(0, total)), blocks=notation.blocks), notation, holds)
