"""PEPit's worst case of gradient descent. classes.py runs this with a Python that has PEPit.

The argument is a JSON list of questions. The last line of the output is the JSON list of their answers.
"""

import json
import sys

from PEPit import PEP
from PEPit.functions import ConvexLipschitzFunction, SmoothConvexFunction, SmoothFunction, SmoothStronglyConvexFunction


def declare(problem: PEP, name: str, G: float, L: float, mu: float) -> object:
    if name == "convex-lipschitz":
        return problem.declare_function(ConvexLipschitzFunction, M=G)
    if name == "convex-smooth":
        return problem.declare_function(SmoothConvexFunction, L=L)
    if name == "strongly-convex":
        return problem.declare_function(SmoothStronglyConvexFunction, L=L, mu=mu)
    return problem.declare_function(SmoothFunction, L=L)


def pointwise(name: str, gap: object, slope: object, offset: object, L: float, mu: float) -> list[object]:
    """PEPit has no exact form of these classes, so their inequalities are imposed at the points of the path."""
    inequalities = {
        "linearizable": [gap <= slope * offset],
        "one-point-convex": [mu * offset**2 <= slope * offset, mu / 2 * offset**2 <= gap],
        "polyak-lojasiewicz": [2 * mu * gap <= slope**2],
    }
    return [slope**2 <= 2 * L * gap, *inequalities[name]] if name in inequalities else []


def worst_case(name: str, measure: str, steps: int, step: float, values: dict[str, float], solver: str | None) -> float:
    problem = PEP()
    function = declare(problem, name, values["G"], values["L"], values["mu"])
    minimizer = function.stationary_point()
    point = start = problem.set_initial_point()
    gaps = []
    for _ in range(steps + 1):
        slope, value = function.oracle(point)
        gaps.append(value - function(minimizer))
        for inequality in pointwise(name, gaps[-1], slope, point - minimizer, values["L"], values["mu"]):
            problem.add_constraint(inequality)
        point = point - step * slope
    if name == "polyak-lojasiewicz":
        problem.set_initial_condition(gaps[0] <= values["Phi0"])
    else:
        problem.set_initial_condition((start - minimizer) ** 2 <= values["r"] ** 2)
    problem.set_performance_metric(sum(gaps[1:-1], gaps[0]) / steps if measure == "mean_g" else gaps[-1])
    return problem.solve(verbose=0, **({"solver": solver} if solver else {}))


if __name__ == "__main__":
    print(json.dumps([worst_case(**question) for question in json.loads(sys.argv[1])]))
