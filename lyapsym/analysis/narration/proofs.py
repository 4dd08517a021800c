"""From a theorem to its derivation: the lemmas that it uses, one step of the method, and the sum over the steps."""

from collections.abc import Callable, Iterator
from typing import Any

import sympy
from sympy import Expr, S, Symbol

from lyapsym.analysis.narration import direct, enclosures, legs
from lyapsym.analysis.narration.lemmas import DESCENDS, INSIDE, REGULAR, Claim, Lemmas
from lyapsym.analysis.narration.outline import Outline, listed
from lyapsym.analysis.narration.own_rate import OwnRate
from lyapsym.calculus.conditions import Comparison, at_most, conjuncts, mapped
from lyapsym.calculus.scalars import apply, symbols_in
from lyapsym.logic.high_moments import DRIFT, LIFT, noise_degree
from lyapsym.logic.runs import RATIO
from lyapsym.logic.scope import BEND, CAP, COUNT, DESCENT, INITIAL, LOSS, MOMENT, NEXT, POTENTIAL, STEP, SUM
from lyapsym.logic.theorem import Theorem
from lyapsym.report.model import Equation, Passage, Section
from lyapsym.tactics.results import Result
from lyapsym.tactics.unrolling import EXCESS, GAIN, MU, NOISE

Lines = Iterator[str | Equation]
_POINT = (POTENTIAL, DESCENT, MOMENT, NEXT, LOSS)


WRITERS: dict[str, Callable[[Result, Lemmas], Iterator[Section]]] = {
    "along_a_ray": direct.along_a_ray,
    "stationary": direct.stationary,
    "enclosed_path": enclosures.path,
    "enclosed_stretch": enclosures.stretch,
    "enclosed_slope": enclosures.slope,
    "tube": enclosures.tube,
    "data_run": legs.legs,
}
"""For the rules that give a guarantee in one go."""


def derivation(result: Result, lemmas: Lemmas) -> tuple[Section, ...]:
    def by_potential(theorem: Theorem[Any]) -> tuple[Section, ...]:
        return _Proof(Outline(theorem), result, lemmas).sections()

    theorem = result.theorem
    if result.sections:
        return result.sections()
    if theorem.rule == "own_rate":
        return tuple(OwnRate(theorem, lemmas).sections(by_potential))
    return tuple(WRITERS[theorem.rule](result, lemmas)) if theorem.rule in WRITERS else by_potential(theorem)


class _Proof:
    def __init__(self, outline: Outline, result: Result, lemmas: Lemmas) -> None:
        self._outline, self._result, self._lemmas = outline, result, lemmas
        self._step, self._run, self._text = outline.run.statement.step, outline.run.statement, outline.text
        self._method, self._steps, self._name = outline.method, outline.setting.steps, outline.name
        self._level = outline.level and outline.text(outline.level)
        self._sums = self._run.value.has(SUM)
        self._lemma = next((x for x in outline.lemmas if self._is_about_a_step(x.conclusion)), None)
        self._claims = {claim.label: claim for claim in self._list_claims()}

    def _is_about_a_step(self, condition: object) -> bool:
        return isinstance(condition, Comparison) and condition.left == self._step.upper

    def sections(self) -> tuple[Section, ...]:
        outline, lemmas, is_flow = self._outline, self._lemmas, self._method.is_continuous
        earlier = [*lemmas.class_of_loss(), lemmas.potential(), lemmas.regularity()]
        body = tuple(self._flow() if is_flow else self._descent())
        if any(f"[[{DESCENDS}]]" in part for part in body if isinstance(part, str)):
            earlier.append(lemmas.descent())
        earlier += (lemmas.constant(outline, claim) for claim in self._claims.values())
        earlier += lemmas.staying(outline, "The gradient flow" if is_flow else "The polygon through the iterates")
        return (*earlier, Section("Proof", body))

    def _list_claims(self) -> Iterator[Claim]:
        outline, context = self._outline, self._outline.context

        def claim(label: str, condition: Comparison, also: tuple[str, ...] = ()) -> Claim:
            slack = f"{self._text(condition.right)} - {self._text(condition.left)}"
            return Claim(
                label, outline.condition(condition), slack, _comparison(mapped(condition, outline.meaning)), also
            )

        if outline.step_rule in ("taylor", "high_moments"):
            bend, u = outline.label(BEND), context.model.direction_name
            meaning = at_most(
                context.potential_curvature[0], outline.names[BEND] * context.model.direction.squared_norm
            )
            is_line = context.model.direction.squared_norm == 1
            scope = "" if is_line else f", and for every direction `{u}`"
            form, size = ("hess(Phi)", bend) if is_line else (f"dot({u}, hess(Phi)*{u})", f"{bend}*norm({u})^2")
            yield Claim("curvature", f"{form} <= {size}", f"{size} - {form}", meaning, scope=scope)
        elif outline.step_rule == "whole_step" and self._lemma:
            step = f"`w_next = w - {outline.label(STEP)}*grad(F)`"
            whole = claim("one step", _comparison(self._lemma.conclusion), (outline.defined(STEP), step))
            yield whole._replace(source=_comparison(mapped(self._lemma.hypotheses[-1], outline.meaning)))
        for c in (c for c in outline.given if c.relation == "<="):
            if c.left == MOMENT:
                found = claim("noise" if self._method.is_random else "gradient", c, self._inflation())
                yield found._replace(opening=self._lemmas.second_moment() if self._method.is_random else ())
            elif c.right == DESCENT and c.left.has(MU) and c.left.has(POTENTIAL):
                yield claim("contraction", c)._replace(needs_progress=not self._method.is_random)
        if (height := self._result.height) is not None:
            shown = self._lemmas.show(apply(height, Symbol("Phi")))
            meaning = at_most(context.objective.value, apply(height, context.potential.value))
            yield Claim("height", f"F <= {shown}", f"{shown} - F", meaning)

    def _start(self) -> str:
        value = self._outline.value(INITIAL)
        level = f" Put {self._outline.defined(CAP)}." if self._outline.level == CAP else ""
        return "At the start `Phi <= Phi0`" + f", for `Phi0 = {value}`" * (value != "Phi0") + f".{level}"

    def _inside(self) -> str:
        return f", and by [[{INSIDE}]] in the domain" * bool(self._outline.setting.domain)

    def _flow(self) -> Lines:
        descent, outline = self._outline.label(DESCENT), self._outline
        stays = f" By [[{INSIDE}]] it stays in the domain." * bool(outline.setting.domain)
        yield (
            f"{self._start()} By [[{REGULAR}]], the flow rests once `F = 0`, and until then `F` does not rise and "
            f"`Phi` falls at the rate `{descent}`, which by [[{DESCENDS}]] is at least `g(F)`.{stays}"
        )
        if "contraction" not in self._claims:
            yield "So up to time `t` that rate is at least `g(F(w(t)))`, and"
            yield Equation("t*g(F(w(t))) <= Phi(w0) - Phi(w(t)) <= Phi0")
            return
        yield from self._compared("Phi(w(t))", self._text(MU))
        yield from self._last_point()

    def _compared(self, last: str, pace: str) -> Lines:
        power = self._text(POTENTIAL ** (1 + self._outline.names[EXCESS]))
        yield (
            f"By [[contraction]], `Phi` falls at least at the rate `{pace}*{power}`. So it lies below "
            "the curve from `Phi0` that falls at just that rate, which is"
        )
        yield Equation(f"{last} <= {self._text(self._run.top)}")

    def _descent(self) -> Lines:
        outline, gain = self._outline, self._lemma and _comparison(self._lemma.conclusion).right
        if outline.step_rule == "high_moments":
            yield from self._high_moments()
            return
        if outline.step_rule == "whole_step":
            stays = " The machine has also checked that such a step ends in the domain." * bool(outline.setting.domain)
            yield (
                f"{self._start()} By [[one step]], no step raises `Phi`." + f" So that holds all along the run.{stays}"
            )
        else:
            yield from self._taylor(gain)
        if outline.run.rule == "comparison":
            yield from self._compared(f"Phi(w[{self._steps}])", self._text(GAIN * MU))
        elif outline.run.rule == "near_start":
            yield from self._near_start()
        elif outline.run.rule not in ("induction", "ville") or gain is None:
            yield " ".join(self._result.proof)
            return
        elif self._sums:
            yield from self._summed(gain)
            return
        else:
            yield from self._unrolled(gain)
        yield from self._last_point()

    def _taylor(self, gain: Expr | None) -> Lines:
        outline, is_random, bound = self._outline, self._method.is_random, self._name("N")
        eta, bend, sample = outline.label(STEP), outline.label(BEND), f"grad({self._method.loss})"
        yield (
            f"{self._start()} Take a step from a point `w`"
            + f" with `Phi <= {self._level}`" * bool(self._level)
            + ", and put"
        )
        yield Equation(f"{bound} = Phi - {eta}*dot(grad(Phi), {sample}) + {eta}^2*{bend}*norm({sample})^2/2")
        taylor = f"y Taylor's theorem and [[curvature]], `Phi(w_next) <= {bound}`"
        within = (
            f"B{taylor}, provided that `{bound} <= {self._level}`. For Taylor's bound is strictly convex along the "
            f"step, so the whole step then stays in the level set{self._inside()}."
        )
        opening = within if self._level else f"B{taylor}."
        if gain is None or self._lemma is None:
            yield opening
            return
        label = "noise" if is_random else "gradient"
        unbiased = "Given `w`, the sample gradient has the mean `grad(F)`, so by" if is_random else "By"
        moment = next((c.right for c in outline.given if c.left == MOMENT and c.relation == "<="), MOMENT)
        middle = self._text(self._step.upper.xreplace({MOMENT: moment}))
        yield f"{opening} {unbiased} [[{label}]],"
        sign = "=" if sympy.expand(self._in_base(gain - self._step.upper.xreplace({MOMENT: moment}))) == 0 else "<="
        yield Equation(f"{f'E[{bound}]' if is_random else bound} <= {middle} {sign} {self._text(gain)}", "descent")
        hypotheses = [c for c in conjuncts(*self._lemma.hypotheses) if isinstance(c, Comparison)]
        limits = [c for c in hypotheses if c.relation != "==" and c.left.is_Mul and not c.gap.has(*_POINT)]
        why = [f"`{outline.condition(c)}`" for c in limits]
        why += ["[[contraction]] holds"] * gain.has(RATIO)
        names = [name for name in outline.names if outline.plain(gain).has(name) and name not in _POINT]
        yield (
            f"where {listed(outline.defined(x, with_value=False) for x in names)}{f', as {listed(why)}' * bool(why)}. "
            + (f"By [[{DESCENDS}]], `{outline.label(DESCENT)} >= g(F) >= 0`.")
        )

    def _in_base(self, expr: Expr) -> Expr:
        definitions = self._outline.definitions
        return self._outline.plain(expr.xreplace({x: definitions[x] for x in (GAIN, NOISE) if x in definitions}))

    def _summed(self, gain: Expr) -> Lines:
        outline, steps, a = self._outline, self._steps, self._text(GAIN)
        total, noise = f"sum_t({steps}, g(F(w_t)))", NOISE if outline.plain(gain).has(NOISE) else S.Zero
        room = self._text(INITIAL + noise * steps)
        if outline.run.rule == "ville":
            rest = f" + {self._text(noise)}*({steps} - t)" * (noise != 0)
            yield self._stopped(f"`Phi(w_t){rest}`, plus `{a}` times the sum of `g(F)` over the earlier points,")
            yield self._ville(room, self._level or "")
            yield Equation(f"{a}*{total} <= {self._level}")
        else:
            mean = "E[{}]" if self._method.is_random else "{}"
            is_taylor = outline.step_rule == "taylor"
            kept = (
                f"So `Phi` stays at most `{room}{f' <= {self._level}' * (noise != 0)}`, within the level set. "
                * bool(self._level and is_taylor)
            )
            yield f"{kept}Summing over the steps, with `Phi >= 0` by [[{REGULAR}]],"
            fall = f"Phi(w0) - {mean.format(f'Phi(w[{steps}])')}" + f" + {self._text(noise * steps)}" * (noise != 0)
            yield Equation(f"{a}*{mean.format(total)} <= {fall} <= {room}")
        yield f"Divide by `{a}*{steps}`. {self._values()}"

    def _stopped(self, process: str) -> str:
        bound = self._name("N")
        return (
            f"Stop the run at the first step with `{bound} > {self._level}`, and take that `{bound}` for `Phi` there. "
            f"By (descent) and [[{REGULAR}]], {process} is then a non-negative supermartingale."
        )

    def _ville(self, first: str, threshold: str) -> str:
        delta = self._outline.setting.delta
        return (
            f"It starts at most at `{first} <= {delta}*{threshold}`, and a stop would take it above `{threshold}`. By "
            f"Ville's inequality it stays below that with probability at least `1 - {delta}`. Then the run is never "
            "stopped, and"
        )

    def _unrolled(self, gain: Expr) -> Lines:
        outline, steps, q = self._outline, self._steps, self._text(RATIO)
        mean = "E[{}]" if self._method.is_random else "{}"
        has_noise = outline.plain(gain).has(NOISE)
        after = "Phi(w_next)" if outline.step_rule == "whole_step" else self._name("N")
        factor = self._text(1 - GAIN * (MU if gain.has(DESCENT) else 1))
        reason = "By [[contraction]], " if gain.has(DESCENT) else "Indeed "
        noise = f" + {self._text(NOISE)}" * has_noise
        kept = " In particular the run stays in the level set." * bool(self._level and after != "Phi(w_next)")
        opening = f"{reason}`{mean.format(after)} <= {q}*Phi{noise}` for any `{q} >= {factor}` that is not negative."
        last = f"Phi(w[{steps}])"
        if outline.run.rule == "ville":
            yield f"{opening} {self._stopped(f'`{q}^({steps} - t)*Phi(w_t)`')}"
            yield self._ville(f"{q}^{steps}*Phi0", self._text(self._run.top))
            yield Equation(f"{last} <= {self._text(self._run.top)}")
            return
        floor = sympy.expand(self._run.value - POTENTIAL)
        fixed = f", with `{self._text(-floor)} = {self._text(NOISE)}/(1 - {q})`" * has_noise
        yield f"{opening}{kept} By induction on the steps{fixed},"
        yield Equation(f"{mean.format(last)} <= {q}^{steps}*Phi0" + f" + {self._text(-floor)}" * has_noise)

    def _near_start(self) -> Passage:
        outline, text, steps, delta = self._outline, self._text, self._steps, self._outline.setting.delta
        rise, (slope, variance, rest) = outline.run.data[1], sympy.symbols("$A $B $rest")
        squares = text(10 * (STEP * slope * INITIAL + STEP**2 * variance * steps) / 9)
        bound, sum_name, eta = self._name("N"), self._name("Q"), text(STEP)
        end = text(RATIO**steps * INITIAL + rest)
        return (
            f"Stop the run at the first step with `{bound} > {self._level}`, where `{self._level} = "
            f"{text((1 + rise) * INITIAL)}`. Until then a step lowers the mean of `Phi` by at least "
            f"`9*{eta}*{outline.label(DESCENT)}/10`, up to the noise. So by [[noise]], the sum of "
            f"`{eta}^2*norm(grad(f))^2` over the steps has a mean of at most `{sum_name} = {squares}`.",
            f"Taylor's bound is not negative for any step, so `norm(grad(Phi))^2 <= {text(2 * BEND * CAP)}`. To be "
            f"stopped, the last terms of `{bound}` must add up to `{text(rise * INITIAL / 5)}`, or the martingale "
            f"differences `{eta}*dot(grad(Phi), grad(F) - grad(f))` to `{text(4 * rise * INITIAL / 5)}`. By Markov's "
            "and Kolmogorov's inequalities, and the limit on the step, that has a chance of at most",
            Equation(
                f"{text((5 / (2 * rise) + 25 * (1 + rise) / (8 * rise**2)) * BEND / INITIAL)}*{sum_name} <= {delta}/2"
            ),
            f"By (descent), the mean of `Phi` over the other runs ends at most at `{end}`. "
            f"By Markov's inequality, but for a further chance of `{delta}/2`,",
            Equation(f"Phi(w[{steps}]) <= 2*({end})/{delta}"),
        )

    def _inflation(self) -> tuple[str, ...]:
        """By how much high moments inflate the noise."""
        outline = self._outline
        if outline.step_rule != "high_moments" or not (found := noise_degree(outline.context)):
            return ()
        factor = found[1] * (outline.run.data[1][1] * sympy.log(2 / outline.setting.delta_value)) ** found[0]
        return (f"`{self._name('h')} = {self._text(factor)}`",)

    def _high_moments(self) -> Lines:
        outline, text, steps, delta = self._outline, self._text, self._steps, self._outline.setting.delta_value
        _, (lift, order), guards, *_ = outline.run.data
        bound, p, h, x = map(self._name, ("N", "p", "h", "x"))
        eta, bend, scale, (rest,) = text(STEP), text(BEND), text(LIFT), sympy.symbols("$rest,")
        moment = next(c.right for c in outline.given if c.left == MOMENT and c.relation == "<=")
        yield (
            f"Take `{scale} = {text(lift)}` and `{p} = max(1, {text(order * sympy.log(2 / delta) / 2)})`, so that "
            f"`{scale}^(-{p}) <= {text(delta / 2)}`. {self._start()} The sample gradient is a polynomial in its noise, "
            f"so by Bonami's hypercontractive inequality, with `{h} >= 1` as in [[noise]] and for any fixed vector "
            f"`{x}`,"
        )
        noise = "grad(f) - grad(F)"
        yield Equation(f"E[norm({x} + {noise})^(2*{p})]^(1/{p}) <= norm({x})^2 + {h}*E[norm({noise})^2]")
        yield f"Take a step from a point `w` with `Phi <= {self._level}`, and put"
        square = f"(Phi - norm(grad(Phi))^2/(2*{bend})) + {bend}*norm({eta}*grad(f) - grad(Phi)/{bend})^2/2"
        yield Equation(f"{bound} = Phi - {eta}*dot(grad(Phi), grad(f)) + {eta}^2*{bend}*norm(grad(f))^2/2 = {square}")
        yield (
            f"By Taylor's theorem and [[curvature]], `Phi(w_next) <= {bound}` if `{bound} <= {self._level}`, as the "
            f"whole step then stays in the level set{self._inside()}. The first bracket is Taylor's bound for the move "
            f"`-grad(Phi)/{bend}`, so it is at least `Phi` there, which by [[{REGULAR}]] is not negative. So by "
            "Minkowski's inequality, the one above and [[noise]],"
        )
        after = text(POTENTIAL - GAIN * DESCENT + DRIFT)
        yield Equation(
            f"E[{bound}^{p}]^(1/{p}) <= {text(self._step.upper.xreplace({MOMENT: moment}))} <= {after}", "descent"
        )
        names = listed(outline.defined(name, with_value=False) for name in (GAIN, DRIFT) if outline.names[name] != 0)
        stable = f", as `{text(STEP * BEND * Symbol('$A'))} <= 1`" * outline.plain(moment).has(DESCENT)
        guard = listed(f"`{self._lemmas.show(function)}`" for function, _ in guards)
        yield (
            f"where {names}{stable}. By [[{DESCENDS}]], `{text(DESCENT)} >= g(F) >= 0`. "
            + f"The same holds for `Phi` plus {guard}, which the flow never raises, and for which `{bend}` allows. "
            * bool(guards)
            + f"Stop the run at the first step with `{bound} > {self._level}`. By (descent), the `{p}`-th power of "
            f"`Phi(w_t){f' + {text(DRIFT)}*({steps} - t)' * (outline.names[DRIFT] != 0)}` is a supermartingale. As "
            f"`{text(LIFT * (INITIAL + DRIFT * steps))} <= {self._level}`, Ville's inequality puts the chance of a "
            "stop at "
            f"`{scale}^(-{p})` or less."
        )
        further = f"By Markov's inequality, but for a further chance of `{scale}^(-{p})`,"
        if self._sums:
            yield (
                f"Over the other runs, that process plus `{text(GAIN)}` times the sum of `g(F)` has a `{p}`-norm that "
                f"does not rise. {further}"
            )
            yield Equation(f"{text(GAIN)}*sum_t({steps}, g(F(w_t))) <= {self._level}")
            yield f"Divide by `{text(GAIN)}*{steps}`. {self._values()}"
            return
        end = RATIO**steps * INITIAL + rest
        constants = listed(outline.defined(x, with_value=False) for x in (RATIO, rest) if outline.names[x] != 0)
        yield (
            f"By (descent) and [[contraction]], the `{p}`-norm of `Phi` over the other runs ends at most at "
            f"`{text(end)}`, "
            "for "
            f"{constants}. {further}"
        )
        yield Equation(f"Phi(w[{steps}]) <= {scale}*({text(end)})")
        yield from self._last_point()

    def _last_point(self) -> Lines:
        steps, ratio = self._steps, self._outline.names.get(RATIO)
        is_reciprocal = ratio is not None and ratio.has(sympy.log(steps)) and not self._result.rate.bound.has(ratio)
        tail = f" As `1 - x <= exp(-x)`, we have `{self._text(RATIO)}^{steps} <= 1/{steps}`." if is_reciprocal else ""
        rests = " If `F` reaches 0 earlier, the run rests there." * (self._run.if_solved is not None)
        yield f"Now [[height]] turns this into a bound on `F`.{rests}{tail} {self._values()}".strip()

    def _values(self) -> str:
        outline, shown = self._outline, (GAIN, NOISE, RATIO, *sympy.symbols("$floor $rest"))
        names = [
            x for x in (STEP, *shown) if outline.names.get(x, 0) != 0 and COUNT not in symbols_in(outline.names[x])
        ]
        values = listed(map(outline.defined, names))
        return f"With {values}, that is the stated bound." if values else ""


def _comparison(condition: object) -> Comparison:
    assert isinstance(condition, Comparison)
    return condition
