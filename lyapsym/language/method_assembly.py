"""Gives the statements of a method spec their meaning."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import chain

from lyapsym.language import limits
from lyapsym.language.assembly import Assembly
from lyapsym.language.files import Sources
from lyapsym.language.method_resolver import MethodResolver, names_in, reached
from lyapsym.language.notation import Statement
from lyapsym.language.operations import shape_name
from lyapsym.language.outline import Outline
from lyapsym.language.problem import Declaration, Expr, Position, Problem, SpecError, Written, descendants
from lyapsym.language.procedure import Aim, Choice, Constraint, Procedure, State, Unknown
from lyapsym.language.resolver import Scope
from lyapsym.language.tree import Node, unparse
from lyapsym.language.typed_text import conjuncts
from lyapsym.language.vocabulary import (
    CLASS_CONSTANTS,
    FUNCTION_CLASSES,
    OPERATOR_CLASSES,
    SAMPLE_KEYWORD,
    example,
)

POINT = ("var",)
STATE = (*POINT, "state", "clock", "T")
STEP = (*STATE, "random", "any", "next")
"""What a formula may depend on, beside params and sizes."""
_MEANINGS = {
    "var": "the var",
    "state": "the state",
    "clock": "the clock",
    "T": "the horizon",
    "any": "the choice",
    "next": "a value after the step,",
}
_CALLS = {"grad", "subgrad", "apply", "prox", "resolvent", "project", "vertex"}
_SMOOTH, _CONVEX = {"smooth", "generalized_smooth"}, {"convex", "strongly_convex"}
_MONOTONE = {"monotone", "strongly_monotone", "cocoercive"}


class MethodAssembly(Assembly):
    resolver: MethodResolver

    def __init__(self, outline: Outline, source: str, settings: Mapping[str, str]) -> None:
        super().__init__(outline, source, settings, MethodResolver(outline))
        self._states: dict[str, State | None] = {}
        self._checked: list[Expr] = []
        self.resolver.introduce_state = lambda use: self._introduce_state(use.value)
        if spare := outline.statements["state"][limits.STATES :]:
            raise SpecError(f"a method may have at most {limits.STATES} states", spare[0].position)
        for name in outline.of_kind("state"):
            self._introduce_state(name)

    def problem(self, text: str, data: Sources | Problem) -> Problem:
        outline = self.outline
        problem = super().problem(text, data)
        for name, function in problem.functions.items():
            self._allow(function.expr, f"`{name}`", (*POINT, "random") if name == "f" else POINT, function.position)
        constants = [*problem.minimizer, *filter(None, (problem.minimum, problem.batch))]
        for written in constants:
            self._allow(written.expr, "this line", (), written.position)
        for item in problem.classes:
            for constant in item.constants:
                self._allow(constant, "a class's constant", (), item.position)
        for random in problem.randoms:
            for argument in (*random.arguments, *(x for row in random.rows for x in row if isinstance(x, Expr))):
                self._allow(argument, "a distribution", ("clock", "T"), random.names[0].position)
        updates, choices = self._updates(), tuple(map(self._choice, outline.statements["any"]))
        states = tuple(filter(None, self._states.values()))
        step = [written.expr for written in (*updates.values(), *(c for any_ in choices for c in any_.conditions))]
        if sum(node.op in _CALLS for node in descendants(step)) > limits.CALLS:
            message = f"a step may take at most {limits.CALLS} gradients, proxes and values of functions"
            raise SpecError(message, next(iter(updates.values())).position if updates else None)
        draws = any(map(self._draws, step))
        if outline.is_flow and (draws or choices):
            place = (outline.statements["any"] or outline.statements["d/dt"])[0].position
            raise SpecError("`d/dt` cannot use a random, the sample or an `any`", place)
        laws = [argument for random in problem.randoms for argument in random.arguments]
        unknowns = self._unknowns()
        objective = [function.expr for function in problem.functions.values()]
        procedure = Procedure(
            outline.is_flow,
            states,
            updates,
            choices,
            unknowns,
            self.resolver.formulas,
            self._constraint(),
            self._checked_conditions("invariant", STATE),
            self._hint(),
            self._aims(draws, bool(problem.claims)),
            tuple(outline.of_kind("tune")),
            draws,
            "T" in names_in(*step, *laws, *(state.first.expr for state in states)),
            problem.is_written and not any(n.op != "name" and n.value in unknowns for n in descendants(objective)),
            self._named(),
        )
        tuned = tuple(self.declarations[name] for name in procedure.tuned)
        problem = replace(problem, params=problem.params + tuned, method=procedure)
        self._refuse_circles(procedure)
        if procedure.tuned:
            _refuse_tuned_hypotheses(problem, procedure)
        self.check_uses(problem, self._checked)
        if draws or (procedure.named and (problem.randoms or outline.gives("f"))):
            self._refuse_means_over_the_run(procedure)
        if problem.batch:
            self._refuse_noise_of_one_sample(problem, procedure)
        self._refuse_assumed_places(problem)
        return problem

    def formula(self, node: Node, place: str, allowed: Collection[str], is_condition: bool = False) -> Written:
        """Resolves a formula of the spec or of a derivation, and refuses one that depends on more than `allowed`."""
        scope = Scope(place, variables=True, randoms=True)
        expr = self.resolver.condition(node, scope) if is_condition else self.resolver.value(node, scope)
        self._allow(expr, place, allowed, node.position)
        return Written(expr, self._text(node), node.position or Position(self.source, 1, 1))

    def _named(self) -> str:
        outline = self.outline
        if outline.statements["next"] + outline.statements["d/dt"] and not outline.statements["method"]:
            return ""
        from lyapsym.language import library

        first, *others = outline.formulas("method") or [Node("name", value=library.DEFAULT)]
        if others or first.op != "name":
            raise SpecError("`method` takes one name", first.position, example("method"))
        library.forms(first.value, first.position)
        for own in (line for keyword in ("next", "state", "any", "tune") for line in outline.statements[keyword]):
            hint = f"`lyapsym methods {first.value}` prints lines to start from"
            raise SpecError(f"`{own.keyword}` cannot stand beside `method`", own.position, hint)
        return first.value

    def _real(self, node: Node, place: str, allowed: Collection[str]) -> Written:
        written = self.formula(node, place, allowed)
        if written.expr.shape:
            raise SpecError(f"{place} needs a real here, not {shape_name(written.expr.shape)}", node.position)
        return written

    def _allow(self, expr: Expr, place: str, allowed: Collection[str], at: Position | None) -> None:
        self._checked.append(expr)
        declared = self.outline.declared
        for node in descendants([expr]):
            name = str(node.value) if node.op == "name" else node.op
            kind = {"k": "clock", "t": "clock"}.get(name, name) if name in self.outline.clocks else ""
            kind = kind or (declared[name].kind if node.op == "name" and name in declared else node.op)
            if kind in _MEANINGS and kind not in allowed:
                raise SpecError(f"{place} cannot depend on {_MEANINGS[kind]} `{name}`", at)
        if "random" not in allowed and self._draws(expr):
            raise SpecError(f"{place} cannot depend on a random or on `f`", at, "they can stand under `E[...]`")

    def _draws(self, expr: Expr) -> bool:
        """Whether the formula uses the randoms or the sample outside every mean."""
        randoms = self.outline.of_kind("random")
        return any(
            node.value in randoms if node.op == "name" else node.value == "f" and self.outline.gives("f")
            for node in reached([expr], self.resolver.formulas, "expect")
        )

    def _introduce_state(self, name: str) -> None:
        declared = self.outline.declared[name]
        if name in self._states:
            if self._states[name] is None:
                raise SpecError(f"the first value of `{name}` is defined through itself", declared.position)
            return
        self._states[name] = None
        (node,) = next(s.formulas for s in self.outline.statements["state"] if s.declared[0][0].value == name)
        first = self.formula(node, "a first value", (*POINT, "state", "T"))
        declaration = self._declaration(name) if declared.type else None
        first = self._shaped(first, declaration) if declaration else first
        declaration = declaration or Declaration(name, first.expr.shape, False, declared.position)
        self.declarations[name] = declaration
        self._introduce(declaration)
        del self._states[name]  # It goes after the states that it uses.
        self._states[name] = State(declaration, first)

    def _shaped(self, value: Written, declared: Declaration) -> Written:
        expr = self.resolver.operations.fitted(value.expr, declared.shape)
        if expr.shape != declared.shape:
            message = f"`{declared.name}` is {shape_name(declared.shape)}, but this is {shape_name(expr.shape)}"
            hint = "give a state its type, as in `state m : vector(d) = 0`" if not declared.shape else ""
            raise SpecError(message, value.position, hint)
        if declared.symmetric:
            self.resolver.operations.require_symmetric(expr, f"the value of `{declared.name}`", value.position)
        return replace(value, expr=expr)

    def _updates(self) -> dict[str, Written]:
        outline, updates = self.outline, dict[str, Written]()
        keyword = "d/dt" if outline.is_flow else "next"
        for statement in outline.statements[keyword]:
            head, body = statement.formulas
            if head.op != "name" or head.value not in (*outline.variables, *self._states):
                raise SpecError(f"`{unparse(head)}` is not a var or a state", head.position, example(keyword))
            if head.value in updates:
                line = updates[head.value].position.line
                raise SpecError(f"`{keyword} {head.value}` is given twice, first on line {line}", statement.position)
            updates[head.value] = self._shaped(self.formula(body, f"`{keyword}`", STEP), self.declarations[head.value])
        return updates

    def _choice(self, statement: Statement) -> Choice:
        nodes = [part for node in statement.formulas for part in (node.args if node.op == "and" else (node,))]
        conditions = tuple(self.formula(node, "`any`", STEP, True) for node in nodes)
        return Choice(
            tuple(self.declarations[name.value] for name, _ in statement.declared), conditions, statement.position
        )

    def _checked_conditions(self, keyword: str, allowed: Collection[str]) -> tuple[Written, ...]:
        return tuple(self.formula(node, f"`{keyword}`", allowed, True) for node in self._listed(keyword))

    def _conditions(self, keyword: str, variables: bool) -> tuple[Written, ...]:
        is_formula = not self.outline.maps and not self.outline.objective_is_abstract and self.outline.has_formulas
        assumed = ("T",) if is_formula else (*POINT, "T", "random")
        allowed = {"assume": assumed, "domain": POINT, "start": (*POINT, "state", "T")}
        return self._checked_conditions(keyword, allowed[keyword])

    def _claims(self) -> tuple[Written, ...]:
        lines = [statement.formulas for statement in self.outline.statements["claim"]]
        nodes = [Node("and", line, position=line[0].position) if line[1:] else line[0] for line in lines]
        return tuple(self.formula(node, "a claim", STEP, True) for node in nodes)

    def _hint(self) -> Written | None:
        hint = self.outline.lets.get("Phi")
        return self._real(hint.body, "`Phi`", STATE) if hint else None

    def _unknowns(self) -> dict[str, Unknown]:
        outline, unknowns = self.outline, {}
        for name, statement in outline.maps.items():
            self.resolver.resolve(Node("name", (), name, statement.position), Scope("", variables=True))
            if statement.keyword == "operator":
                unknowns[name] = Unknown("operator", self._classes_of(statement.formulas, OPERATOR_CLASSES))
            else:
                unknowns[name] = Unknown("function", self._function_classes(statement.formulas))
        if outline.gives("f") and "f" not in outline.functions:
            unknowns["f"] = Unknown("sample", self._function_classes(self._listed(SAMPLE_KEYWORD)))
        elif lines := outline.statements[SAMPLE_KEYWORD]:
            raise SpecError("`f is` is for an `f` with no formula", lines[0].position, "leave out one of the two")
        for item in (item for unknown in unknowns.values() for item in unknown.classes):
            for constant in item.constants:
                self._allow(constant, "a class's constant", (), item.position)
        return unknowns

    def _function_classes(self, nodes: Iterable[Node]) -> tuple:
        return self._classes_of(nodes, {name: CLASS_CONSTANTS[name] for name in FUNCTION_CLASSES})

    def _constraint(self) -> Constraint | None:
        nodes = self._listed("constraint")
        if not nodes:
            return None
        position = self.outline.statements["constraint"][0].position
        if nodes[0] != Node("name", value="convex"):
            return Constraint(self._checked_conditions("constraint", POINT), None, position)
        if nodes[2:] or any((node.op, node.value, len(node.args)) != ("call", "diameter", 1) for node in nodes[1:]):
            raise SpecError("only `diameter(D)` can follow `constraint convex`", nodes[-1].position)
        return Constraint((), self._real(nodes[1].args[0], "a diameter", ()) if nodes[1:] else None, position)

    def _aims(self, draws: bool, has_claims: bool) -> dict[str, Aim]:
        outline, aims = self.outline, {}
        for number, node in enumerate(self._listed("show"), 1):
            if node.op != "compare" or node.value not in ("<=", ">="):
                raise SpecError("`show` bounds a measure from above", node.position, example("show"))
            measure, bound = node.args if node.value == "<=" else node.args[::-1]
            aims[f"show.{number}"] = self._aim(measure, self._real(bound, "the bound of `show`", ("T",)))
        measures = self._listed("measure")
        if not (aims or measures or has_claims):
            steps = (s.position for key in ("next", "d/dt", "method") for s in outline.statements[key])
            at = next(steps, Position(self.source, 1, 1))
            if not outline.has_objective and outline.statements["method"]:
                return {"measure.1": self._aim(Node("number", (), "0", at), None)}  # The method brings its own.
            if not outline.has_objective:
                raise SpecError("the spec has nothing to check", at, "add a `show`, a `measure` or a `claim`")
            excess = Node("name", (), "F", at)
            measures = [Node("expect", (excess,), "", at) if draws else excess]
        return aims | {f"measure.{number}": self._aim(node, None) for number, node in enumerate(measures, 1)}

    def _aim(self, whole: Node, bound: Written | None) -> Aim:
        node, mean, over = whole, "", "last"
        if node.op == "expect":
            node, mean = node.args[0], "outside"
        if node.op == "call" and node.value in ("mean", "best") and len(node.args) == 1:
            node, over = node.args[0], node.value
            if node.op == "expect" and not mean:
                node, mean = node.args[0], "inside"
        quantity = self._real(node, "a measure", STATE)
        return Aim(quantity, over, mean, bound, self._text(whole))  # type: ignore[arg-type]

    def _check_has_work(self) -> None:
        outline = self.outline
        for name, statement in outline.maps.items():
            if name == "f" or (name == "F" and (statement.keyword == "function" or outline.has_objective)):
                raise SpecError(f"`{name}` needs no `{statement.keyword}`", statement.position, example(f"{name} is"))
        if outline.statements["minimizer"] and not outline.has_objective:
            hint = "an operator's solution is named as in `assume A(v) == 0`"
            raise SpecError("`minimizer` needs an objective", outline.statements["minimizer"][0].position, hint)
        if not outline.variables:
            raise SpecError("the spec has no `var`", Position(self.source, 1, 1), example("var"))

    def _refuse_circles(self, procedure: Procedure) -> None:
        uses = {
            name: names_in(*(node for node in descendants([update.expr]) if node.op == "next"))
            for name, update in procedure.updates.items()
        }
        try:
            TopologicalSorter(uses).prepare()
        except CycleError as error:
            name = min(error.args[1], key=lambda each: procedure.updates[each].position.line)
            hint = "write an implicit step with `prox`, `resolvent` or `any`"
            raise SpecError(f"`next {name}` uses itself", procedure.updates[name].position, hint) from None

    def _refuse_means_over_the_run(self, procedure: Procedure) -> None:
        """Only the `E` around a measure is over the run. Any other would be read at one state, and so for each run."""
        whole = "put `E` around the whole measure, as in `show E[2*F] <= ...`"
        lines = [(aim.quantity, bool(aim.mean), "a part of a measure", whole) for aim in procedure.aims.values()]
        lines += [(x, False, "an invariant", "bound a mean with `show E[...] <= ...`") for x in procedure.invariants]
        for line, is_in_mean, place, hint in lines:
            for mean in (node for node in descendants([line.expr]) if node.op == "expect"):
                moves = not names_in(mean).isdisjoint([*self.outline.variables, *self._states])
                if moves and not (is_in_mean and self._draws(mean.args[0])):
                    raise SpecError(f"{place} cannot be a mean over the run", line.position, hint)

    def _refuse_noise_of_one_sample(self, problem: Problem, procedure: Procedure) -> None:
        """A batch draws the loss's randoms several times, so in a step they have no one value."""
        randoms, formulas = set(self.outline.of_kind("random")), procedure.formulas
        if self.outline.gives("f"):  # Without one, they are all that a batch could average.
            loss = reached((function.expr for function in problem.functions.values()), formulas)
            own = {node.value for node in loss if node.op == "name"}
            randoms = {d.name for x in problem.randoms for d in x.names if any(y.name in own for y in x.names)}
        step = [*procedure.updates.values(), *(x for choice in procedure.choices for x in choice.conditions)]
        lines: list[tuple[Written, tuple[str, ...]]] = [(x, ("expect",)) for x in step]
        lines += [(x, ()) for x in problem.claims if any(node.op == "next" for node in descendants([x.expr]))]
        for line, beneath in lines:
            for node in reached([line.expr], formulas, *beneath):
                if node.op == "name" and node.value in randoms:
                    hint = "a batch averages `f` and its gradient, so write the step with those"
                    raise SpecError(f"beside `batch`, `{node.value}` has no one value in a step", line.position, hint)

    def _refuse_assumed_places(self, problem: Problem) -> None:
        """`assume norm(w - v) <= r` would be about every point, which no run meets."""
        for item in () if problem.domain else problem.assumptions:
            for part in conjuncts(item.expr):
                is_of_a_function = any(node.op in _CALLS or node.op == "hess" for node in descendants([part]))
                if not (is_of_a_function or names_in(part).isdisjoint(self.outline.variables)):
                    hint = "say where the run is with `start`, `invariant` or `constraint`"
                    raise SpecError("this would be assumed of every point of the space", item.position, hint)

    def check_uses(self, problem: Problem, formulas: Iterable[Expr]) -> None:
        """Refuses an operation that has no meaning, or that the classes do not allow."""
        procedure, chosen = problem.method, self.outline.of_kind("any")
        assert procedure
        for argument, use in self.resolver.beneath_means.items():
            is_late = names_in(argument).intersection(chosen) or any(x.op == "next" for x in descendants([argument]))
            if self._draws(argument) or (is_late and procedure.draws):
                hint = "write the mean out, or take `F` at that point"
                raise SpecError("a mean in a let cannot use an argument that depends on the noise", use.position, hint)
        for node in descendants(formulas):
            if node.value == "F" and node.op != "name" and not (problem.has_objective or "F" in procedure.unknowns):
                raise SpecError("the spec does not say what `F` is", node.position, example("F is"))
            if node.op == "next" and not names_in(node).isdisjoint(chosen):
                raise SpecError("an `any` cannot stand inside `next`", node.position, "it belongs to one step")
            if node.op == "next" and self._draws(node):
                raise SpecError("a random or `f` cannot stand inside `next`", node.position, "it belongs to one step")
            if node.op == "next" and any(part.op == "next" for part in descendants(node.args)):
                raise SpecError("`next` cannot stand inside `next`", node.position)
            if node.op == "vertex" and (given := procedure.constraint) and not (given.conditions or given.diameter):
                raise SpecError("`vertex` needs a bounded set", node.position, "add `, diameter(D)` to `constraint`")
            if node.op in ("grad", "subgrad", "prox", "resolvent"):
                for name in self._unknowns_in(str(node.value), problem, procedure):
                    _require_class(node, name, problem, procedure)

    def _unknowns_in(self, name: str, problem: Problem, procedure: Procedure) -> set[str]:
        formula = problem.functions[name].expr if name in problem.functions else procedure.formulas.get(name)
        if name == "F" and formula is None and not problem.classes and self.outline.statements[SAMPLE_KEYWORD]:
            return {"f"}
        if formula is None:
            return {name}
        inner = {str(node.value or node.op) for node in descendants([formula]) if node.op in ("apply", "norm1")}
        return {found for each in inner for found in self._unknowns_in(each, problem, procedure)}


def _refuse_tuned_hypotheses(problem: Problem, procedure: Procedure) -> None:
    """With a say in what it is run on, a method could be tuned so that nothing is left."""
    constraint = procedure.constraint
    lines = [*problem.functions.values(), *problem.minimizer, problem.minimum, problem.batch, *problem.start]
    lines += [*problem.domain, *((*constraint.conditions, constraint.diameter) if constraint else ())]
    classes = [*problem.classes, *(item for unknown in procedure.unknowns.values() for item in unknown.classes)]
    places = [(x.expr, x.position) for x in lines if x] + [(c, x.position) for x in classes for c in x.constants]
    for item in problem.assumptions:  # One that names a tuned value, and no var, is proved of that value.
        names = names_in(item.expr)
        if names.isdisjoint(procedure.tuned) or any(declared.name in names for declared in problem.variables):
            places.append((item.expr, item.position))
    behind = {state.declared.name: [state.first.expr] for state in procedure.states}
    for random in problem.randoms:
        law = [x for x in chain(random.arguments, *random.rows) if isinstance(x, Expr)]
        behind |= {declared.name: law for declared in random.names}
    checked = [(formula, position, behind) for formula, position in places]
    # A choice also sees the step, through `next` and through a real state, which may be a schedule.
    updates = {name: [update.expr] for name, update in procedure.updates.items()}
    whole = behind | {name: behind.get(name, []) + update for name, update in updates.items()}
    later = behind | {x.declared.name: whole[x.declared.name] for x in procedure.states if not x.declared.shape}
    for line in (x for choice in procedure.choices for x in choice.conditions):
        is_late = any(node.op == "next" for node in descendants([line.expr]))
        checked.append((line.expr, line.position, whole if is_late else later))
    for formula, position, parts in checked:
        waiting, used = [formula], set[str]()
        while new := {str(x.value) for x in reached(waiting, procedure.formulas) if x.op == "name"} - used:
            waiting, used = [x for name in new for x in parts.get(name, ())], used | new
        for name in (name for name in procedure.tuned if name in used):
            raise SpecError(f"this line cannot depend on the tuned `{name}`", position, "make it a `param`")


def _require_class(use: Expr, name: str, problem: Problem, procedure: Procedure) -> None:
    unknown = procedure.unknowns.get(name)
    if name == "norm1" and use.op == "grad":
        raise SpecError("`norm1` has kinks, and so no gradient", use.position, "write `subgrad`, or take a `prox`")
    if unknown is None and (name != "F" or problem.is_written):
        return
    names = {item.name for item in (unknown.classes if unknown else problem.classes)}
    is_smooth = not unknown or bool(names & _SMOOTH) or (unknown.kind == "sample" and not names)
    needs = {
        "grad": (is_smooth, "differentiable", "add `smooth(L)`, or write `subgrad` for a convex function"),
        "subgrad": (is_smooth or names & _CONVEX, "convex", "add `convex`"),
        "prox": (names & _CONVEX, "convex", "add `convex`"),
        "resolvent": (names & _MONOTONE, "monotone", "add `monotone`"),
    }
    is_met, quality, hint = needs[use.op]
    if not is_met:
        raise SpecError(f"`{use.op}` needs `{name}` to be {quality}, and its classes do not say so", use.position, hint)
