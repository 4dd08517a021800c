"""The derivation for SGD on a data set, which is followed in legs."""

import math
from collections.abc import Iterator

from lyapsym.analysis.narration.enclosures import digits, excess, recorded
from lyapsym.analysis.narration.lemmas import Lemmas
from lyapsym.logic.printed import Printed
from lyapsym.report.model import Equation, Section
from lyapsym.tactics.results import Result

_FINE = 6
"""Digits with which the last sum can be repeated, and stays below the bound."""


def legs(result: Result, lemmas: Lemmas) -> Iterator[Section]:
    writer = _Legs(result)
    yield from (writer.legs(), writer.on_a_leg(), writer.one_step(), writer.straying(), writer.last_point())
    yield writer.proof()


class _Legs:
    def __init__(self, result: Result) -> None:
        context, figures = result.theorem.context, result.figures
        self._result, self._figures, self._setting = result, figures, context.setting
        _, self._stages, (self._back, *_), _, self._bound, self._chance, _ = result.theorem.data
        self._show, self._recorded = Printed(context).formula, recorded(result.theorem)
        self._names = lambda text: map(context.problem.result_name, text.split())
        self._excess = excess(result, f"w[{context.setting.steps}]")
        self._first, self._room = digits(figures.first, True, _FINE), digits(figures.room, False, _FINE)
        self._risk = digits(float(self._first) * math.exp(-float(self._room)), True, _FINE)
        self._offset, self._weight = digits(figures.offset, True, _FINE), digits(figures.weight, False, _FINE)
        self._rise = digits(figures.mean - 1, True, _FINE)

    def legs(self) -> Section:
        p, e, r, h, b, xi = self._names("p e r H b xi")
        stages, radii = self._stages, [stage.radius for stage in self._stages]
        body = (
            f"The steps up to `{sum(stage.steps for stage in stages)}` are cut into {len(stages)} legs, and the last "
            f"leg begins at step `{self._result.first}`. On each, a path `{p}_t` follows GD on a quadratic model of "
            f"`F`. Put `{e} = w_t - {p}_t`. By the mean value theorem, a step of SGD is",
            Equation(f"{e}_next = {e} - eta*({h}*{e} + {b}) - eta*{xi}"),
            f"where `{h}` is the mean of the Hessian between `{p}_t` and `w_t`, `{b}` is what the model leaves out of "
            f"the gradient at `{p}_t`, and the noise `{xi}` has mean 0. Each leg has a radius `{r}`, between "
            f"`{self._show(min(radii))}` and `{self._show(max(radii))}`. The run strays once "
            f"`norm({e}) > {r}`.",
        )
        return Section("The legs", body)

    def on_a_leg(self) -> Section:
        (r, h, b, s), limits = self._names("r H b S"), self._figures.limits
        statement = (
            f"Until the run strays it is in the domain, `norm({b}) <= {digits(limits.defect)}`, and `{h}` lies between "
            f"two matrices of the leg, with eigenvalues of size at most `{digits(limits.bend)}`. The noise of one row "
            f"has a length of at most `{digits(limits.longest)}`, and a covariance below a matrix `{s}` of the leg, "
            f"with eigenvalues of at most `{digits(limits.variance)}`."
        )
        proof = f"Each is bounded over all rows, and all points within `{r}` of the path. {self._recorded}"
        return Section("on a leg", (statement,), (proof,))

    def one_step(self) -> Section:
        e, h, b, xi, w, s, sigma, k, c1, c2, big, z = self._names("e H b xi W S Sigma K C1 C2 Z z")
        batch = f"/{self._show(self._setting.batch)}" * (self._setting.batch != 1)
        noise = f"eta^2*({c1}*dot({w}*{e}, {s}*{w}*{e}) + {c2}*trace({w}*{sigma})){batch}"
        mean = f"log(E[exp(dot({e}_next, {w}*{e}_next))])"
        statement = (
            f"Let `{w}` be a small positive semidefinite matrix, and let `{sigma}` bound the covariance of one row on "
            f"the path itself. Until the run strays, and given `{e}`,",
            Equation(f"{mean} <= dot({e}, {w}*{e}) - 2*eta*dot({e}, {w}*{h}*{e}) + {noise} + {k}"),
            f"where `{c1}` and `{c2}` exceed 2 and 1 by amounts that `{w}` and the sizes in [[on a leg]] fix. `{k}` "
            f"gathers the terms in `eta^2*norm({h}*{e})^2` and `eta*{b}`, and the growth of the noise off the path.",
        )
        proof = (
            f"Multiply out the step. The part with no `{xi}` gives the first two terms, and goes into `{k}`. Each row "
            f"of the batch adds to the exponent a random `{big}`, which by [[on a leg]] is at most some `{z}`. So "
            "Bernstein's inequality applies:",
            Equation(f"log(E[exp({big})]) <= E[{big}] + E[{big}^2]*(exp({z}) - 1 - {z})/{z}^2"),
            f"The mean of `{big}` gives the trace, and that of its square the term in `{c1}`.",
        )
        return Section("one step", statement, proof)

    def straying(self) -> Section:
        e, r, w, s, x, m, g, nu, theta = self._names("e r W s X M gamma nu theta")
        proof = (
            f"Take `{w} = I/{s}` in [[one step]]. With the matrices of [[on a leg]], it becomes",
            Equation(f"log(E[exp(norm({e}_next)^2/{s})]) <= ((1 + {g})*norm({e})^2 + {nu})/{s}"),
            f"for numbers `{g}` and `{nu}` of the leg, and each `{s}` above a least scale. At the start take "
            f"`{m} >= norm({e})^2`. In each step let `{m}_next = (1 + {g})*{m} + {nu}`, and let `{s}_next` be "
            f"`(1 + {g})*{s}`, or the least scale if that is more. Put `{x} = exp((norm({e})^2 - {m})/{s})` and "
            f"`{theta} = (1 + {g})*{s}/{s}_next <= 1`. Then",
            Equation(f"E[{x}_next] <= {x}^{theta} <= {x} - log({theta})"),
            f"So `{x}`, plus all the `-log({theta})` still to come, is a non-negative supermartingale until the run "
            f"strays. It starts at most at `{self._first}`, and on every leg `({r}^2 - {m})/{s} >= {self._room}`. "
            f"Ville's inequality gives the bound. {self._recorded}",
        )
        risk = Equation(f"{self._first}*exp(-{self._room}) <= {self._risk}")
        return Section("straying", ("The chance that the run strays on some leg is at most", risk), proof)

    def last_point(self) -> Section:
        (e, w, s, x, q), steps = self._names("e W s X Q"), self._setting.steps
        statement = (
            f"Let `{steps}` be a step of the last leg. There is a quadratic form `{q} >= 0` in `{e}` at that step, "
            "taken as 0 for a run that has strayed, such that for any other run",
            Equation(f"{self._excess} <= {self._offset} + {q}/{self._weight}"),
            f"and `E[exp({q})] - 1 <= {self._rise}`.",
        )
        earlier = (
            f"Apply [[one step]] backwards for `{self._back}` steps, with `{w}` diagonal in the eigenvectors of the "
            f"last model. Each entry falls at the rate of its own curvature, and the traces add up. The last `{w}`"
        )
        proof = (
            "The model falls along the path. Taylor's theorem about the path, with the upper matrix of [[on a leg]], "
            f"gives `{q}`. {earlier if self._back else 'Its matrix'} is at most `I/{s}`, so `E[{x}] <= 1` from the "
            f"proof of [[straying]] bounds the mean. {self._recorded}"
        )
        return Section("the last point", statement, (proof,))

    def proof(self) -> Section:
        (q,), rest = self._names("Q"), digits(float(self._chance) - float(self._risk), False, _FINE)
        value = f"{self._offset} + log(1 + {self._rise}/{rest})/{self._weight}"
        body = (
            f"The conditions put `{self._setting.steps}` in the last leg, and allow a chance of "
            f"`{self._show(self._chance)}`. By [[straying]], `{self._risk}` of it covers the runs that stray. By "
            f"[[the last point]] and Markov's inequality, `exp({q}) - 1 <= {self._rise}/{rest}` but for the other "
            f"`{rest}`. So",
            Equation(f"{self._excess} <= {value} <= {self._show(self._bound)}"),
        )
        return Section("Proof", body)
