"""An obligation about a method on a formula, as a claim of a spec with no method.

There the states, the choices, the clock and T are params, and `next` and `rate` are written out.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.language.method_resolver import names_in, reached
from lyapsym.language.problem import Declaration, Expr, Let, Position, Problem, Written, descendants
from lyapsym.language.typed_text import compared, minus, name, number, plus, substituted
from lyapsym.logic.algorithms.concrete.rates import rate_of
from lyapsym.logic.algorithms.obligations import Known, Obligation, Place
from lyapsym.logic.context import Context
from lyapsym.logic.findings import Evidence, Finding, every

_ZERO, _ONE = number(0), number(1)
_USES = ("apply", "grad", "hess", "subgrad")
_OF_ENTRIES = ("index", "literal")
_UNCOVERED = ("prox", "resolvent", "project", "vertex", "mean", "best")


class Claims:
    def __init__(self, problem: Problem, evidence: Evidence, tuned: Mapping[str, Expr]) -> None:
        assert problem.method
        self.problem, self.method, self._evidence, self._tuned = problem, problem.method, evidence, dict(tuned)
        self._at = Position(problem.source, 1, 1)
        self.point = tuple(replace(name(d.name), shape=d.shape) for d in problem.variables)
        self.loss = Expr("apply", self.point, "F")
        self._is_shifted = problem.minimum_unknown or bool(self.method.constraint and not problem.minimum)
        self._chosen = [declared for choice in self.method.choices for declared in choice.names]
        self._contexts: dict[Hashable, Context] = {}
        self._done: dict[Expr, Expr] = {}

    def __call__(self, asked: Obligation) -> Finding:
        """Whether the obligation is proved. It is never refuted here, as no run need reach a state where it fails."""
        if asked.place == "run":
            raise Unsupported("A run on a formula is not unrolled.")
        condition = asked.condition
        if condition.op == "member":
            condition = Expr("and", tuple(self._inside(condition.args[0])))
        if condition.op == "defined":
            firsts = [state.first.expr for state in self.method.states] if asked.place == "start" else []
            # A potential must be continuous at the start of a flow, where no derivative is asked for.
            slopes = [Expr("grad", self.point, "F")] * bool(self.method.is_flow and self._has_pieces)
            condition = Expr("and", tuple(compared(x, "==", x) for x in (*condition.args, *firsts, *slopes)))
        context, (claim,) = self.posed(asked.place, asked.known, [condition])
        found = self._decided(context, claim)
        if self._needs_least([claim, *(item.expr for item in context.problem.domain)]):
            found = every([found, self.objective.only_sufficient("It needs the least value of `F`.")])
        failure = "is false at some state" if found.refuted else "could not be proved"
        return found.only_sufficient(f"It needs {asked.label}, which {failure}.")

    def posed(self, place: Place, known: Known, formulas: Sequence[Expr]) -> tuple[Context, list[Expr]]:
        """The formulas written out, and a context whose domain is the states of which an obligation here speaks."""
        written = [self._at_place(formula, place) for formula in formulas]
        chooses = not names_in(*written).isdisjoint(d.name for d in self._chosen)
        given = [self._at_place(item, place) for item in self._hypotheses(place, known, chooses)]
        nodes = [node for node in descendants(written) if node.op in (*_USES, *_OF_ENTRIES)]
        key = place, known, chooses, frozenset((x.op, x.shape, x.args[0].shape, x.op == "literal" and x) for x in nodes)
        if key not in self._contexts:
            self._contexts[key] = self._context(given, written)
        return self._contexts[key], written

    @cached_property
    def objective(self) -> Finding:
        """That F is defined and not negative, on the domain and in the constraint set."""
        given = [*(item.expr for item in self.problem.domain if not self._is_shifted), *self._inside(None)]
        context = self._context([*map(self._written_out, given)], [self.loss])
        found = self._decided(context, compared(_ZERO, "<=", self.loss))
        if not self._is_shifted:
            return found
        return every([found, self._minimizer_is_inside]).only_sufficient("`F` is not shown to be least at `minimizer`.")

    def everywhere(self, *formulas: Expr) -> Context:
        """A context with no domain, in which the loss and these formulas can be read."""
        return self._context([], [self.loss, *formulas])

    def anywhere(self, claim: Expr) -> Finding:
        written = self._written_out(claim)
        return self._decided(self._context([], [written]), written)

    @property
    def everywhere_above_zero(self) -> Finding:
        return self.anywhere(compared(_ZERO, "<=", self.loss))

    @property
    def minimizer(self) -> Finding:
        there = Expr("apply", tuple(item.expr for item in self.problem.minimizer), "F")
        is_zero = self.anywhere(compared(there, "==", _ZERO))
        return every([is_zero, self._minimizer_is_inside, self.objective.only_sufficient()])

    @property
    def _minimizer_is_inside(self) -> Finding:
        inside = self._inside(self.problem.minimizer[0].expr)
        return every(map(self.anywhere, inside))

    def in_class(self, check: str) -> Finding:
        if self._is_shifted or self.method.constraint or check == "class.quadratic":
            raise Unsupported("The formula is not shown to be in this class.")
        known = tuple(item for item in self.problem.classes if item.name != "quadratic")
        plain = replace(self._plain, classes=known, domain=self.problem.domain, minimizer=self.problem.minimizer)
        context = Context(plain, self._evidence, lambda _: None)
        context.setting.refuse_doubtful_conditions()
        return with_side_goals(context, context.check(check))

    def _decided(self, context: Context, claim: Expr) -> Finding:
        if not self.problem.minimizer and self._needs_least([claim]):
            raise Unsupported("It needs the least value of `F`: give a `minimum` or a `minimizer`.")
        return with_side_goals(context, context.objective.claim(Written(claim, "", self._at)))

    def _needs_least(self, formulas: Sequence[Expr]) -> bool:
        """Whether they use the value of an F that stands for its formula less an unstated least value."""
        return self._is_shifted and self._takes_value(formulas)

    def _takes_value(self, formulas: Sequence[Expr]) -> bool:
        return any((node.op, node.value) == ("apply", "F") for node in descendants(formulas))

    @cached_property
    def _has_pieces(self) -> bool:
        return any(node.op == "if" for node in descendants(item.expr for item in self.problem.functions.values()))

    def _inside(self, point: Expr | None) -> list[Expr]:
        """That this point, or else that of the vars, is in the constraint set."""
        constraint = self.method.constraint
        if constraint and (not constraint.conditions or self.point[1:]):
            raise Unsupported("On a formula, the constraint set must be written out, in one var.")
        conditions = [item.expr for item in (constraint.conditions if constraint else ())]
        if point and point.op == "next" and any(node.op == "expect" for node in descendants(conditions)):
            raise Unsupported("A mean in the constraint would also be taken over the noise of the step.")
        return [substituted(item, {str(self.point[0].value): point} if point else {}) for item in conditions]

    def _hypotheses(self, place: Place, known: Known, chooses: bool) -> list[Expr]:
        problem, method = self.problem, self.method
        clock, horizon = name(method.clock), name("T")
        first = (_ZERO, "<") if method.is_flow else (_ONE, "<=")
        given = [compared(*first, horizon)]
        given += [compared(horizon, "==", problem.settings["T"].expr)] if "T" in problem.settings else []
        if place == "start":
            return [*given, *(item.expr for item in problem.start or problem.domain), *self._inside(None)]
        if place != "end":
            given.append(
                compared(*first, clock) if method.is_flow or place == "later" else compared(_ZERO, "<=", clock)
            )
        if place in ("step", "later") or (place == "claim" and method.uses_horizon):
            given.append(compared(clock, "<=", horizon if method.is_flow else minus(horizon, _ONE)))
        for each in sorted(known.members):
            given += self._inside(replace(self.point[0], value=each))
        choices = [item.expr for choice in method.choices for item in choice.conditions] if chooses else []
        if chooses and method.draws:
            raise Unsupported("On a formula, an `any` cannot stand beside noise.")
        return [*given, *known.conditions, *choices]

    def _at_place(self, formula: Expr, place: Place) -> Expr:
        values = {"start": {self.method.clock: _ZERO}, "end": {self.method.clock: name("T")}}.get(place, {})
        for state in self.method.states if place == "start" else ():
            values[state.declared.name] = substituted(self._written_out(state.first.expr), values)
        return substituted(self._written_out(formula), values)

    def _written_out(self, node: Expr) -> Expr:
        if node not in self._done:
            self._done[node] = self._expansion(node)
        return self._done[node]

    def _expansion(self, node: Expr) -> Expr:
        method = self.method
        if node.op == "name" and node.value in self._tuned:
            return self._written_out(self._tuned[str(node.value)])
        if node.op in _UNCOVERED or (node.op in _USES and node.value not in ("F", "f", *method.formulas)):
            raise Unsupported(f"`{node.value if node.op in _USES else node.op}` is covered only through a class.")
        if node.op in ("next", "rate"):
            inner = self._written_out(node.args[0])
            if any(part.op == "expect" for part in descendants([inner])) or self._draws(node.args[0]):
                raise Unsupported("A mean or a random stands inside `next`.")
            used = {x: self._written_out(method.updates[x].expr) for x in names_in(inner) & method.updates.keys()}
            if node.op == "rate":
                return rate_of(inner, used | {"t": _ONE})
            return substituted(inner, used | {"k": plus(name("k"), _ONE)})
        args = tuple(map(self._written_out, node.args))
        if node.op == "norm1":
            return _absolute_sum(args[0])
        if node.op in _USES:  # A subgradient is covered where it is the gradient.
            function = f"let {node.value}" if node.value in method.formulas else node.value
            return replace(node, op=node.op.replace("sub", ""), args=args, value=function)
        return node if args == node.args else replace(node, args=args)

    def _draws(self, formula: Expr) -> bool:
        drawn = {declared.name for random in self.problem.randoms for declared in random.names}
        parts = reached([formula], self.method.formulas, "expect")
        return any(node.value in (drawn if node.op == "name" else {"f"}) for node in parts)

    @cached_property
    def _plain(self) -> Problem:
        problem, method = self.problem, self.method
        laws = [x for random in problem.randoms for x in chain(random.arguments, *random.rows) if isinstance(x, Expr)]
        is_plain = not (names_in(*laws) & {method.clock, *self._tuned} or self._needs_least(laws))
        if not is_plain or any(random.distribution == "bernoulli" for random in problem.randoms):
            raise Unsupported("This law is covered only through a class.")
        if (problem.batch and method.draws) or self._takes_value([*method.formulas.values()]):
            raise Unsupported("A batch, or the gradient of a let in `F`, is covered only through a class.")
        formulas = {key: item.expr for key, item in problem.functions.items()}
        formulas |= {f"let {key}": formula for key, formula in method.formulas.items()}
        functions = {key: Written(self._written_out(formula), key, self._at) for key, formula in formulas.items()}
        clocks = [Declaration(each, (), False, self._at) for each in (method.clock, "T")]
        # An assumption on the vars holds only in the domain, and a state need not be known to lie there.
        barred = {*self._tuned, *(declared.name for declared in problem.variables if problem.domain)}
        assumed = [item for item in problem.assumptions if names_in(item.expr).isdisjoint(barred)]
        assumed = [item for item in assumed if not self._needs_least([item.expr])]
        return Problem(
            problem.source,
            "",
            variables=problem.variables,
            params=(*problem.params, *(state.declared for state in method.states), *self._chosen, *clocks),
            sizes=problem.sizes,
            randoms=problem.randoms,
            assumptions=tuple(replace(item, expr=self._written_out(item.expr)) for item in assumed),
            functions=functions,
            minimum=self._least(functions) if self._is_shifted else problem.minimum,
        )

    def _least(self, functions: Mapping[str, Written]) -> Written | None:
        """The value at the minimizer, which `objective` shows to be least."""
        if not self.problem.minimizer:
            return None
        loss = functions["F"].expr if "F" in functions else Expr("expect", (functions["f"].expr,))
        there = [self._written_out(item.expr) for item in self.problem.minimizer]
        if any(node.op == "expect" for node in descendants(there)):
            raise Unsupported("A mean stands in `minimizer`.")
        return Written(
            substituted(loss, {str(x.value): y for x, y in zip(self.point, there, strict=True)}), "", self._at
        )

    def _context(self, given: Sequence[Expr], formulas: Sequence[Expr]) -> Context:
        """It gives a vector coordinates only if its spec takes entries, so a let holds the formulas to be read."""
        if not self.problem.minimizer and self._needs_least(given):
            raise Unsupported("It needs the least value of `F`: give a `minimum` or a `minimizer`.")
        plain = replace(self._plain, domain=tuple(Written(item, "a hypothesis", self._at) for item in given))
        plain = replace(plain, lets=(Let("", "", Expr("and", tuple(formulas), shape=(1,))),))
        if not any(node.op in _USES for node in descendants([*given, *formulas, *(x.expr for x in plain.assumptions)])):
            plain = replace(plain, functions={}, minimum=None)  # A mean over much data is slow to write out.
        context = Context(plain, self._evidence, lambda _: None)
        context.setting.refuse_doubtful_conditions()
        return context


def with_side_goals(context: Context, found: Finding) -> Finding:
    sides = tuple(("a side condition", goal) for goal in context.decider.side_goals)
    return replace(found, steps=(*found.steps, *sides)) if found else found


def _absolute_sum(array: Expr) -> Expr:
    if not array.shape:
        return Expr("abs", (array,))
    if array.shape[1:] or not isinstance(array.shape[0], int):
        raise Unsupported("`norm1` is written out only for a vector of a fixed size.")
    return plus(_ZERO, *(Expr("abs", (Expr("index", (array,), (k,)),)) for k in range(array.shape[0])))
