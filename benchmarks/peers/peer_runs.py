"""The peers' side of each race. timing.py runs it with a Python that has them, and reads the last line."""

import sys


def heavy_ball_rate(step: float, momentum: float) -> float:
    """AutoLyap's rate for the squared distance, on functions with curvature between 1 and 10."""
    from autolyap import IterationIndependent, SolverOptions
    from autolyap.algorithms import HeavyBallMethod
    from autolyap.problemclass import InclusionProblem, SmoothStronglyConvex

    problem, method = InclusionProblem([SmoothStronglyConvex(1, 10)]), HeavyBallMethod(step, momentum)
    linear = IterationIndependent.LinearConvergence
    P, p, T, t = linear.get_parameters_distance_to_solution(method)
    options = SolverOptions(backend="cvxpy", cvxpy_solver="CLARABEL")
    # Four digits, as many as lyapsym gives. The default tolerance takes three times as many solves.
    found = linear.bisection_search_rho(problem, method, P, T, p=p, t=t, tol=1e-4, solver_options=options, verbosity=0)
    return found["rho"] or 1.0


def worst_case(steps: int) -> float:
    from PEPit.examples.unconstrained_convex_minimization import wc_gradient_descent

    return wc_gradient_descent(L=1, gamma=1, n=steps, verbose=-1)[0]


if __name__ == "__main__":
    kind, *values = sys.argv[1:]
    if kind == "steps":
        print(worst_case(int(values[0])))
    else:
        print(*(heavy_ball_rate(*map(float, pair.split(","))) for pair in values))
