"""Small losses, and the means of checking a spec in this process."""

import json
import time

import numpy as np

from lyapsym.job import Job
from lyapsym.language.reader import parse_problem
from lyapsym.report.model import Formula
from lyapsym.running.worker import _answer
from tests.catalog import PATIENCE

ROWS = np.array([[1, 0, 1], [1, 1, 3], [2, 1, 2], [1, 2, -1]])
DATA = f"var w : vector(2)\nrandom a : vector(2), y ~ choice({str(ROWS.tolist())[1:-1]})\n"
SQUARES = DATA + "f(w) = (dot(a, w) - y)^2/2\nstart w = [3, -2]\n"
LASSO = DATA + "F(w) = E[(dot(a, w) - y)^2]/2 + norm1(w)/2\nstart w = [3, -2]\n"
HINGE = DATA + "f(w) = max(0, 1 - y*dot(a, w))\nstart w = [3, -2]\n"


def answer(text, certificate=None, method=None, certify=True):
    """With a certificate, which it verifies if it is given one."""
    problem = parse_problem(text, method=method)
    evidence = certificate and json.loads(json.dumps(certificate))
    return _answer(
        Job(problem, time.time() + PATIENCE, certify=certify and not evidence, evidence=evidence), lambda _: None
    )


def proved(text, method=None):
    """Its one guarantee, which `verify` states too."""
    report = answer(text, method=method)
    verified = answer(text, report.certificate, method)
    assert [(x.id, x.reason) for x in (*report.checks, *verified.checks) if x.verdict != "proved"] == []
    assert [x.bound for x in verified.guarantees] == [x.bound for x in report.guarantees]
    return report.guarantees[0]


def at(formula, steps):
    found = Formula(formula).sympy
    return float(found.subs(dict.fromkeys(found.free_symbols, steps)))
