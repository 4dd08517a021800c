"""Steps from which each rule is fuzzed: a goal, and the rule's data with its terms as text.

Many of the goals are false. The rule must refuse such a step, or pass each counterexample on.
"""

ORIGIN, SQUARE = (("x", "0"), ("y", "0")), (("x", "0", "1"), ("y", "0", "1"))
IN_SQUARE = "0 <= x, x <= 1, 0 <= y, y <= 1"
LINE = (("x", "0", "1"),)

SEEDS = {
    "both": [("x > 0 |- x >= y and y > 1 and x*y != 2",)],
    "either": [("y > 0 |- x > 1 or y > 1 or log(x) < 0", 1), ("x > 0 and y > 0", 0)],
    "contradiction": [("x > 0 |- x^2 > y",)],
    "contrapose": [("x > 0, y >= x |- y > 1", 1)],
    "keep": [("x > 0, y >= x, y < 3 |- y > 1", (0, 2))],
    "alternatives": [("y > 0, x > 1 or x < 0 or 1/x > 2 |- x > y", 1), ("x > 0 and y > 0 |- x > y", 0)],
    "cut": [("x > 0 |- x > y", "log(y) < x"), ("x > y", "1/x^2 > 0")],
    "cases": [("x >= y", "x > 0"), ("x >= y", "1/x > y"), ("log(x) > y", "sqrt(x) > 1")],
    "domain": [("log(x) > y |- sqrt(y) > 1/x",), ("x^y > 0 or y > 0 |- if(1/x > 0, log(x), tan(y)) > 1",)],
    "signs": [
        ("x > 0 |- x + y^2 > 0",),
        ("x - y >= 0, y > 0 |- x^3*exp(y) > 0",),
        ("x < 0, y >= 0 |- min(atan(x), y)*sqrt(y)/x >= 0",),
        ("x > 0 |- if(x > 0, abs(y) + x^y, -1) > 0",),
    ],
    "compute": [("log(2) < 0.7",), ("sqrt(2)^2 != 2 |- x > 0",), ("x > 0 or min(pi, 4^(1/2))*sin(1) > 1.68",)],
    "identity": [
        ("x^2 + y^2 >= 2*x*y", "(x - y)^2", ()),
        ("x > 1 |- x^2 - x > 0", "x*(x - 1)", ("x > 0",)),
        ("x^2 + 1 > 0", "x^2 + x^2/x^2", ("1/x != 0",)),
        ("x^2 > 0", "x^4/x^2", ()),
    ],
    "substitution": [
        ("x == y |- x^2 > y", "x", "y"),
        ("x > 1", "x", "x^2/x"),
        ("x < 0 |- x^2 < 1", "2", "y^0 + 1"),
    ],
    "generalise": [
        ("exp(x) > y |- exp(x)^2 > x*y", (("u", "exp(x)"), ("v", "x*y"))),
        ("x < 0 |- x^2 < 1", (("u", "2"),)),
        ("exp(x) == y", (("y", "exp(x)"),)),
        ("x == y", (("u", "x"), ("u", "y"))),
    ],
    "clear": [
        ("x > 0, y/x >= 1 |- x + y/x >= 2", ("x",)),
        ("1/(x - y)^2 != 1 or y/(1 - x) > 0 |- 1/(2 - x*y) > y/x^3", ()),
        ("1/x > 0", ("x^2/x",)),
    ],
    "factorise": [("x^2 == y^2 |- x > 0", 0), ("y > 0, x*(x - 1)^2*log(y) == 0 |- x > y", 1), ("x == x |- x > 0", 0)],
    "quadratic": [
        ("x^2 + x*y + y^2 >= 1", "x", False),
        ("y >= 0 |- y*x^2 + z*x + y - 1 >= 0", "x", False),
        ("y > 0 |- y*exp(x)^2 + 2*exp(x) + z > 0", "exp(x)", True),
        ("y == 0 |- y*x^2 + z > 0", "x", False),
    ],
    "pieces": [
        ("abs(x) > y", "abs(x)"),
        ("min(x, y, 1) > 0 |- max(x, y) >= 2", "min(x, y, 1)"),
        ("max(x, y) > 1", "max(x, y)"),
        ("if(1/x > y, log(x), y) > 0", "if(1/x > y, log(x), y)"),
        ("y > 0 or abs(1/x) > 0 |- x != 0", "abs(1/x)"),
    ],
    "ranges": [
        ("sin(x) + cos(x) + tan(x) > 9", True),
        ("x > 0 |- sinh(x) + cosh(x) + tanh(x) + cosh(y) < 0", True),
        ("x >= 1, y < 0 |- log(x) + exp(y) + erf(y) + atan(x) > 9", True),
        ("x > 1, y > 0 |- x^y + x^(3/2) + z^(-1/2) + log(z) + exp(z) < 0", True),
        ("x > sin(2) + sqrt(4) + pi + abs(y)", False),
    ],
    "superadditive": [("(x + y)^3 > 2", "(x + y)^3", ("x", "y")), ("x > y", "(x + 1/y)^(3/2)", ("x", "1/y"))],
    "rising": [("atan(x) > atan(y) + 1", "atan(x)", "atan(y)"), ("log(x) < log(x*y)", "log(x)", "log(x*y)")],
    "normalise": [
        ("exp(x + y) - exp(x/2)*exp(y*log(x)) + log(exp(y)) > z",),
        ("x > 0, y > 0 |- log(x^3*y) + (x*y)^z + (x^y)^(1/2) + x^(2*y + 1) > z",),
        ("x >= 0, y <= 0 |- (x*exp(y))^(3/2) + (x^2)^(1/4) + y^z + exp(y)^z + sin(z/z) > z",),
    ],
    "rotate": [
        ("x^2 + y^2 <= 2 |- (x^2 + y^2)^2 < z", "x", "y", ()),
        ("x*u + y*v > 0 |- u^2 + v^2 > x^2 + y^2", "x", "y", (("u", "v"), ("v", "-u"))),
        ("x*y <= 0", "x", "x", (("y", "y"),)),
    ],
    "halve": [("x^4 > y |- x^2*y >= 1", "x"), ("y > 0 |- x^2*y > 0", "x")],
    "square_out": [
        ("x >= 0, x^2 == y |- 2*x < y + 1/2", "x", "x", "y"),
        ("x^3 != y*z |- x*z + x^2 > y or x*z == 1", "x", "2*x - 1", "(2*y + 1)^2"),
        ("x >= 0, x^2 == y |- x*z + u >= 0", "x", "x", "y"),
    ],
    "cells": [("x^2 + y^2 < 2 |- x*y <= 1",), ("x*y > 1, x > 0 |- x + y >= 2",), ("x^2 + y^2 + x >= -1/4",)],
    "univariate": [("(x^2 - 1)^2 >= 0",), ("x^3 == x, x != 0 |- x^2 > 1/2",), ("x >= 2 or x < -3 |- x^2 >= 4",)],
    "expand": [
        ("x > 0 |- log(4*x^2*y) + log(-z) + log(sqrt(x)*exp(y)) > z", ("x",), 1),
        ("exp(x + y)*tanh(x/2) + sinh(y) - cosh(2*y) + exp(log(z)/2) > z", (), -1),
        ("sin(2*x + pi/2)^2 + cos(x - y) + tan(y) + atan(z/z) > z", (), 1),
        ("x^y + (x + y)^(-3/2) + sqrt(z/x)^3 + 2^x > z", ("x",), 1),
    ],
    "change_variables": [
        ("exp(x^2) >= 2", ("u >= 0",), "exp(u) >= 2", (("u", "x^2"),)),
        ("x > y |- x > 1", ("u > v", "log(v) > 0"), "u > 1", (("u", "x"), ("v", "1/y"))),
        ("x >= 0", ("y < 0",), "y^u < 0", (("y", "x"), ("u", "2"))),
    ],
    "monotone": [
        ("x >= 0, x <= 2 |- exp(x) >= 1 + y*x", "x", "0", 1, 0),
        ("x < y, x < 1 |- x^3 - x > y^3 - y", "x", "y", -1, 1),
        ("x >= 0, x != 1 |- 1/(1 - x) >= 1", "x", "0", 1, 0),
        ("x >= 2 |- x^3 - 5*x >= 0", "x", "0", 1, 0),
        ("x >= 0 |- log(x)*y + sqrt(x) > 0", "x", "0", 1, 1),
    ],
    "convex": [
        ("cosh(x) + cosh(y) + z*x*y >= 2", ORIGIN),
        ("x >= -1, z > 0 |- x^2 + x*y + y^2 + z*x^3 >= z*u", ORIGIN),
        ("x^2 - z*x*y + y^2 > 0", ORIGIN, ("u", "v")),
        ("x >= 1 |- (x - y)^2 - (x - y)^4 >= 0", (("x", "y"),)),
    ],
    "periodic": [("y > 0, x < 0 |- sin(x) <= y", "x", "0", "2*pi"), ("sin(x) + x > 0", "x", "1", "2*pi")],
    "subdivide": [
        ("x >= 1 |- exp(x) > 2.7", (0,)),
        ("exp(x) - x > 0.99", (("x", "0"), 0, 0)),
        ("1 <= x, 2*x <= 6 |- 1/x - x < 1", (("x", "2"), 0, 0)),
        (f"{IN_SQUARE} |- x*y - sin(x) + cos(y) > -1", (("y", "1/2"), 0, ("x", "1/2"), 0, 0)),
    ],
    "taylor_boxes": [
        (f"{IN_SQUARE} |- x*y*(2 - x - y) >= 0", SQUARE, 4, (0,)),
        (f"{IN_SQUARE} |- exp(x*y) - x*y > 0.9", SQUARE, 2, ("x", 0, "y", 0, 0)),
        ("0 <= x, x <= 1 |- sin(x) - x + sqrt(x + 1)*max(x, 1/2) > 0.3", LINE, 2, ("x", 0, 0)),
        ("x^2 - x == 1/8 |- x > 2", LINE, 2, (0,)),
    ],
    "positivstellensatz": [
        ("x^2 + y^2 >= 2*x*y", (("1", (0,), "1"), ("1", (), "x - y")), (), (0,)),
        ("x^2 + y^2 > 2*x*y", (("1", (0,), "1"), ("1", (), "x - y")), (), (1,)),
        ("x == y |- x^2 > x*y", (("1", (1,), "1"),), ((0, "x"),), (0,)),
        ("x >= 0, x*y >= 0 |- y >= 0", (("1", (0, 2), "1"), ("1", (1,), "1")), (), (0, 1)),
        ("x != 0 |- x^2 > 0", (("1", (0,), "1"), ("1", (1,), "1")), (), (0,)),
    ],
    "arithmetic_mean": [
        ("x^2 + y^2 >= 2*x*y + z", ((1, "x^2"), (1, "y^2")), "x*y"),
        ("x^3 + 2*y^3 > z", ((1, "x^3"), (2, "y^3")), "x*y^2/2"),
    ],
    "semidefinite_form": [
        ("x + y + z + u > 3", (("x", "z"), ("z", "y")), ">", (("u", "1"),)),
        ("x + y + z + u > 3", (("x", "z", "0"), ("z", "y", "0"), ("0", "0", "u")), ">=", (("1", "u", "1"),)),
    ],
}
