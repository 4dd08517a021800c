"""Method specs: any mixture of states, gradients, noise and implicit steps, with claims and rates fitted to runs."""

from contextlib import suppress

from flint import arb

from tests.hunt.grammar import losses, promises, runs
from tests.hunt.grammar.formulas import Place
from tests.hunt.grammar.outcomes import Undefined, Unsure
from tests.hunt.grammar.syntax import parsed

_WEIGHTS = (*["(1/2)", "(1/4)", "1"] * 3, "(3/2)", "(-1/4)", "(1/(k + 2))", "(k/(k + 3))", "if(k < 1, 1, 1/2)", "(1/T)")
_SHAPES = ("1", "1/T", "1/T", "1/(T + 1)", "1/T^2", "(9/10)^T", "(3/4)^T", "(1/2)^T", "(3/4)^T + 1/4", "2^T")
_LIBRARY = ("gd", "heavy_ball", "nesterov", "triple_momentum", "ogm", "extragradient", "clipped_gd", "fista")


class _Method:
    def __init__(self, draft):
        self.draft, self.is_timed = draft, draft.chance(0.07)
        self.field, self.kind, self.may_prox = "grad(F({}))", "plain", False
        (self._on_a_formula if draft.chance(0.3) else self._on_a_class)()
        self.has_state = draft.chance(0.45)

    def _on_a_formula(self):
        draft = self.draft
        draft.declare({"x": "real"}, {"a": "real"} if draft.chance(0.3) else {})
        draft.draw(draft.chance(0.25) and not self.is_timed)
        self.var, self.centre, self.scale = "x", "0", draft.pick("2", "4")
        losses.objective(draft, {"x": "0"})
        draft.restrict("assume", draft.params, 0.2, 0.9)
        draft.restrict("domain", draft.variables, 0, 0.1, 0)
        losses.start(draft, {"x": "0"})
        self.field = "grad(f({}))" if "f" in draft.known else self.field

    def _on_a_class(self):
        draft = self.draft
        self.var, self.centre = "w", "v"
        kind = (
            "plain"
            if self.is_timed
            else draft.pick(*["plain"] * 4, "noise", "noise", "samples", "operator", "set", "any", "sum")
        )
        if kind == "operator":
            draft.declare({"w": "vector"}, {"v": "vector"})
            classes = draft.pick(
                ("monotone", "lipschitz(2)"), ("strongly_monotone(1/2)", "lipschitz(2)"), ("cocoercive(1/2)",)
            )
            draft.add("operator B is", *classes)
            draft.add("assume B(v) == 0")
            self.field, self.scale = "B({})", "2"
        else:
            self.scale = losses.unknown_function(draft, {"samples": "f", "sum": "function G"}.get(kind, "F"))
            text = draft.lines[-2]
            self.field = "grad(f({}))" if kind == "samples" else self.field if "smooth" in text else "subgrad(F({}))"
            self.may_prox = kind != "samples" and any(f" {name}" in text for name in ("convex", "strongly_convex"))
        if kind == "sum":
            draft.add("function H is convex")
            draft.define("F", "w", "G(w) + H(w)")
            self.field, self.may_prox = "grad(G({}))", False
        if kind == "noise":
            draft.noises["e"] = "real"
            draft.add("random e ~", draft.pick(draft.law(), "bernoulli(1/4)"))
        if kind == "set":
            draft.add("constraint convex")
        if kind == "any":
            exact = self.field.format("w")
            draft.add(
                f"any u{draft.typed('vector')} where", f"norm(u - {exact}) <= {draft.pick('1/4', '1/2')}*norm({exact})"
            )
        self.kind = kind
        draft.add("start", "norm(w - v) <= 1")

    def weight(self):
        draft = self.draft
        if draft.noises and draft.chance(0.4):
            return draft.pick("e", "(1 + e/2)", "(e^2/2)", draft.real(Place({}, has_noise=True), 1))
        if draft.chance(0.05):
            weight = draft.real(Place({"k": "real"} | ({"a": "real"} if "a" in draft.params else {})), 1)
        else:
            weight = draft.pick(*_WEIGHTS)
        if self.is_timed:
            return weight.replace("k", "t").replace("(1/T)", "1") if weight in _WEIGHTS else "1"
        return weight

    def point(self):
        var = self.var
        return self.draft.pick(var, var, *[f"({var} + {self.weight()}*({var} - m))", "m"] * self.has_state)

    def direction(self, depth=1):
        draft, place = self.draft, self.point()
        if depth and draft.chance(0.15):
            place = f"({place} - {self.step(depth - 1)})"
        return "u" if self.kind == "any" and draft.chance(0.8) else self.field.format(place)

    def step(self, depth=1):
        return f"{self.weight()}*{self.direction(depth)}/{self.scale}"

    def write_steps(self):
        draft, var = self.draft, self.var
        if self.has_state:
            draft.add("state m =", var)
        if self.is_timed:
            draft.add(f"d/dt {var} =", f"-{self.step(0)}" + f" + m - {var}" * self.has_state)
            draft.lines += [f"d/dt m = {var} - m"] * self.has_state
            return
        update = f"{self.point() if draft.chance(0.7) else var} - {self.step()}"
        if self.kind == "set":
            update = f"project({update})"
        elif self.kind == "sum":
            update = f"prox(H, {draft.pick('1', '1', '1/2')}/{self.scale}, {update})"
        elif (self.may_prox or self.field[0] == "B") and draft.chance(0.2):
            head = "resolvent(B" if self.field[0] == "B" else "prox(F"
            update = f"{head}, {draft.pick('1', '1/2', '1/(k + 1)')}, {self.point()})"
        draft.add(f"next {var} =", update)
        if self.has_state:
            mixed = f"m + {self.weight()}*(next({var}) - m)"
            draft.add("next m =", draft.pick(var, var, mixed, f"m - {self.step(0)}"))

    def quantity(self):
        draft, var = self.draft, self.var
        square = "norm({})^2" if var == "w" else "({})^2"
        place = draft.pick(var, var, var, "m" if self.has_state else var)
        field = self.field.replace("f(", "F(").format(place)
        options = [square.format(f"{place} - {self.centre}")] * 3 + [square.format(field)] * ("sub" not in field)
        options += [f"F({place})", "F"] * ("F" in draft.known) + [square.format(f"{var} - m")] * self.has_state
        return draft.pick(*options)

    def potential(self):
        first = self.quantity()
        return (
            f"({first} + {self.draft.pick('1', '1/2', '1' if self.is_timed else 'k')}*{self.quantity()})"
            if self.draft.chance(0.3)
            else first
        )

    def mean(self, text):
        is_random = self.draft.noises or "f(" in self.field
        return f"E[{text}]" if is_random else text

    def claim(self):
        draft, potential = self.draft, self.potential()
        if self.is_timed:
            return self.show()
        later = self.mean(f"next({potential})")
        top, bottom = draft.pick((later, potential), (later, potential), (f"{later} - {potential}", self.quantity()))
        return draft.add("claim", f"{top} <= {draft.near(max(draft.ratios(top, bottom, 10)))}*{bottom}")

    def measure(self):
        draft = self.draft
        inner = draft.pick("{}", "{}", "{}", *("mean({})", "best({})") * (not self.is_timed)).format(self.quantity())
        return self.mean(inner) if draft.chance(0.85) else inner

    def _worst(self, measure, shape):
        promise, worst = promises.of_show(parsed(measure), parsed(shape)), 0
        for evaluator in self.draft.samples(3, "start"):
            evaluator.effort = 1500
            with suppress(Undefined, Unsure):
                for steps in () if self.is_timed else (1, 2, 4):
                    evaluator.point["T"], wanted = arb(steps), evaluator.spec.mentions(("next", "k"))
                    path = runs.one_path(evaluator, runs.own_step(evaluator), wanted, 1, steps, self.draft.random)
                    worst = max(
                        worst,
                        runs.measured(evaluator, promise.kind, promise.quantity, path)
                        / float(evaluator(promise.bound)),
                    )
        return min(worst, 1e4) or 1

    def show(self):
        draft, measure, shape = self.draft, self.measure(), self.draft.pick(*_SHAPES)
        shape = f"L*({shape})" if "L" in draft.params and "F" in measure else shape
        draft.add("show", f"{measure} <= {draft.near(self._worst(measure, shape) * draft.pick(1, 2, 4))}*({shape})")

    def invariant(self):
        quantity = self.quantity()
        self.draft.add("invariant", f"{quantity} <= {self.draft.near(self._worst(quantity, '1') * 2)}")


def method(draft):
    plan = _Method(draft)
    if draft.chance(0.04) and plan.kind == "plain":
        draft.add("method", draft.pick(*_LIBRARY))
        draft.refusal = "may"
        return
    plan.write_steps()
    aim = draft.pick(*["claims"] * 6, "show", "show", "show", "measure", "invariant")
    if aim in ("show", "measure") and not plan.is_timed and draft.chance(0.35):
        draft.add("assume", f"T == {draft.pick(1, 2, 3)}")
    if aim == "measure":
        draft.add("measure", plan.measure())
    elif aim == "show":
        plan.show()
    else:
        (plan.invariant if aim == "invariant" else plan.claim)()
        plan.claim()
