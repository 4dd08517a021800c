"""Gives each statement its meaning, and puts the Problem together."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from math import prod

from lyapsym.language import limits
from lyapsym.language.errors import counted, suggestion
from lyapsym.language.files import Sources
from lyapsym.language.notation import Statement
from lyapsym.language.operations import shape_name
from lyapsym.language.outline import Definition, Outline
from lyapsym.language.problem import (
    Declaration,
    Expr,
    FunctionClass,
    Let,
    Position,
    Problem,
    Random,
    SpecError,
    Written,
)
from lyapsym.language.resolver import Resolver, Scope
from lyapsym.language.store import number_of
from lyapsym.language.tree import Node, unparse, walk
from lyapsym.language.vocabulary import (
    BUILT_IN,
    CLASS_CONSTANTS,
    CLASSES_KEYWORD,
    CLASSES_WITH_MINIMIZER,
    FUNCTIONS,
    LEVEL_FUNCTIONS,
    METHOD_CLASSES,
    METHOD_FORMS,
    SPECIAL_FORMS,
    example,
)

_TYPE_SIZES = {"real": 0, "vector": 1, "symmetric": 1, "matrix": 2}


class Assembly:
    def __init__(self, outline: Outline, source: str, settings: Mapping[str, str], resolver: Resolver) -> None:
        self.outline, self.source, self.resolver = outline, source, resolver
        self.store = self.resolver.store
        self._written_settings: dict[str, Written] = {}
        self._fixed: dict[str, Node] = {}
        if settings or outline.statements["set"]:
            from lyapsym.language.settings import Settings

            self._settings = Settings(settings, outline, self.resolver)
            self._written_settings, self._fixed = self._settings.written, self._settings.trees
        for size in outline.sizes:
            fixed = self._written_settings.get(size)
            self.resolver.names[size] = fixed.expr if fixed else self.store.leaf("name", size, (), "size", None)
        typed = [
            name for name in outline.declared if name not in outline.sizes and outline.declared[name].kind != "state"
        ]
        self.declarations = {name: self._declaration(name) for name in typed}
        for declaration in self.declarations.values():
            self._introduce(declaration)

    def problem(self, text: str, data: Sources | Problem) -> Problem:
        """Builds the Problem. `data` says where the data files are, or is a problem that has already read them."""
        outline, fixed = self.outline, self._fixed
        functions = {name: self._function(name) for name in outline.functions}
        potential = None
        if (rate := functions.get("R")) and "flow" in self.store.facts[rate.expr].roles:
            from lyapsym.language.flow import flow_potential

            potential = flow_potential(rate.expr, self.resolver, rate.position)
            functions["R"] = replace(rate, expr=potential)
        randoms = [random for statement in outline.statements["random"] for random in self._drawn(statement, data)]
        minimum_unknown = outline.formulas("minimum") == [Node("name", value="unknown")]
        problem = Problem(
            source=self.source,
            text=text,
            title="".join(title.value.strip() for title in outline.formulas("title")),
            variables=tuple(self.declarations[name] for name in outline.variables),
            params=tuple(self.declarations[name] for name in outline.of_kind("param") if name not in fixed),
            sizes=tuple(size for size in outline.sizes if size not in fixed),
            randoms=tuple(randoms),
            assumptions=self._conditions("assume", outline.objective_is_abstract),
            domain=self._conditions("domain", True),
            start=self._conditions("start", True),
            claims=self._claims(),
            functions=functions,
            argument_order={name: outline.point_formals(name) for name in functions if name not in LEVEL_FUNCTIONS},
            flow_potential=potential,
            classes=self._classes_of(
                self._listed(CLASSES_KEYWORD), CLASS_CONSTANTS | (METHOD_CLASSES if outline.is_method else {})
            ),
            minimizer=self._minimizer(),
            minimum=None if minimum_unknown else self._minimum(),
            minimum_unknown=minimum_unknown,
            step=self._step(),
            batch=self._batch(),
            lets=tuple(self._let(definition) for definition in outline.lets.values()),
            settings=self._written_settings,
            fixed_names=tuple(fixed),
        )
        self._check_has_work()
        return problem

    def _drawn(self, statement: Statement, data: Sources | Problem) -> list[Random]:
        from lyapsym.language.distributions import Distributions

        names, (law,) = [self.declarations[name.value] for name, _ in statement.declared], statement.formulas
        return Distributions(self.resolver, data).draw(names, law, self._text(law))

    def _declaration(self, name: str) -> Declaration:
        declared = self.outline.declared[name]
        written = declared.type or Node("name", value="real")
        if written.op not in ("name", "call") or _TYPE_SIZES.get(written.value) != len(written.args):
            message = "a type is real, vector(n), matrix(m, n) or symmetric(n)"
            raise SpecError(message, written.position, suggestion(written.value, _TYPE_SIZES))
        symmetric = written.value == "symmetric"
        shape = tuple(self.resolver.size(size, Scope("a size")) for size in written.args) * (2 if symmetric else 1)
        if prod(size for size in shape if isinstance(size, int)) > limits.ENTRIES:
            raise SpecError(f"`{name}` has more than {limits.ENTRIES:,} entries", written.position)
        return Declaration(name, shape, symmetric, declared.position)

    def _introduce(self, declaration: Declaration) -> None:
        name = declaration.name
        if name in self._fixed:
            self.resolver.names[name] = self._settings.value_of(declaration)
            return
        role = self.outline.declared[name].kind
        self.resolver.names[name] = self.store.leaf("name", name, declaration.shape, role, declaration.position)
        if declaration.symmetric:
            self.resolver.operations.known_symmetric.add(self.resolver.names[name])

    def _text(self, node: Node, formals: Mapping[str, str] = {}) -> str:
        if not self._fixed and all(formal == name for formal, name in formals.items()):
            return unparse(node)
        from lyapsym.language.display import Display  # Most specs replace no name.

        return Display(self.outline, self._fixed, self.store).text(node, formals)

    def _written(self, expr: Expr, node: Node) -> Written:
        assert node.position
        return Written(expr, self._text(node), node.position)

    def _function(self, name: str) -> Written:
        definition, renaming = self.outline.functions[name], self.outline.renaming(name)
        if name in LEVEL_FUNCTIONS:
            scope, meanings = Scope(name), {"z": self.store.make("level", (), (), definition.position)}
        else:
            scope = Scope(name, variables=True, randoms=name == "f", flow=name == "R")
            meanings = self.resolver.names | {"t": self.store.leaf("name", "t", (), "time", definition.position)}
        scope = scope.binding({formal: meanings[meaning] for formal, meaning in renaming.items()})
        body = definition.body
        # Beside a param z, the argument of g keeps the name that it was given.
        is_taken = name in LEVEL_FUNCTIONS and "z" in definition.free_names
        shown = {formal: formal if is_taken else meant for formal, meant in renaming.items()}
        return Written(self.resolver.real(body, scope), self._text(body, shown), definition.position)

    def _conditions(self, keyword: str, variables: bool) -> tuple[Written, ...]:
        scope = Scope(f"`{keyword}`", variables)
        return tuple(self._written(self.resolver.condition(node, scope), node) for node in self._listed(keyword))

    def _listed(self, keyword: str) -> list[Node]:
        """The formulas after a keyword, where `and` is as good as a comma."""
        formulas = self.outline.formulas(keyword)
        return [part for formula in formulas for part in (formula.args if formula.op == "and" else (formula,))]

    def _claims(self) -> tuple[Written, ...]:
        claims = []
        for statement in self.outline.statements["claim"]:
            first, *others = statement.formulas
            node = Node("and", statement.formulas, position=first.position) if others else first
            claims.append(self._written(self.resolver.condition(node, Scope("a claim", variables=True)), node))
        return tuple(claims)

    def _classes_of(self, nodes: Iterable[Node], known: Mapping[str, tuple[str, ...]]) -> tuple[FunctionClass, ...]:
        classes: dict[str, FunctionClass] = {}
        for node in nodes:
            name, at = node.value, node.position
            assert at
            if node.op not in ("name", "call") or name not in known:
                hint = (
                    suggestion(name, known)
                    or f"the classes are {', '.join(_class_form(each, known) for each in known)}"
                )
                raise SpecError(f"unknown class `{unparse(node).partition('(')[0]}`", at, hint)
            if name in classes:
                raise SpecError(f"`{name}` is given twice, first on line {classes[name].position.line}", at)
            if len(node.args) != len(known[name]):
                count = counted(len(known[name]), "constant")
                raise SpecError(f"`{name}` takes {count}", at, f"write `{_class_form(name, known)}`")
            if name in CLASSES_WITH_MINIMIZER and not self.outline.statements["minimizer"]:
                raise SpecError(f"`{name}` speaks of a minimizer, and the spec names none", at, example("minimizer"))
            constants = tuple(self.resolver.real(constant, Scope("a class's constant")) for constant in node.args)
            may_vanish = name == "generalized_smooth"
            for constant, written, label in zip(constants, node.args, known[name], strict=True):
                if (value := number_of(constant)) is not None and (value < 0 if may_vanish else value <= 0):
                    least = "0 or more" if may_vanish else "positive"
                    raise SpecError(f"the {label} of `{name}` must be {least}, not {value}", written.position)
            classes[name] = FunctionClass(name, constants, self._text(node), at)
        return tuple(classes.values())

    def _minimizer(self) -> tuple[Written, ...]:
        nodes, variables = self._listed("minimizer"), self.outline.variables
        if not nodes:
            return ()
        at = nodes[0].position
        one_array = len(variables) == 1 and self.declarations[variables[0]].shape
        if len(nodes) == 1 and nodes[0].op == "list" and not one_array:
            nodes = list(nodes[0].args)
        if all(node.op == "compare" and node.value in ("=", "==") for node in nodes):
            by_name = {unparse(node.args[0]): node.args[1] for node in nodes}
            if len(by_name) != len(nodes) or by_name.keys() != set(variables):
                raise SpecError(f"`minimizer` must give each of {', '.join(variables)} one value", at)
            nodes = [by_name[name] for name in variables]
        if len(nodes) != len(variables):
            message = f"`minimizer` has {counted(len(nodes), 'value')} for {counted(len(variables), 'var')}"
            raise SpecError(message, at, example("minimizer"))
        return tuple(
            self._coordinate(node, self.declarations[name]) for node, name in zip(nodes, variables, strict=True)
        )

    def _coordinate(self, node: Node, variable: Declaration) -> Written:
        operations = self.resolver.operations
        value = operations.fitted(self.resolver.value(node, Scope("the minimizer")), variable.shape)
        if value.shape != variable.shape:
            message = (
                f"`{variable.name}` is {shape_name(variable.shape)}, but its minimizer is {shape_name(value.shape)}"
            )
            raise SpecError(message, node.position)
        if variable.symmetric:
            operations.require_symmetric(value, "the minimizer", node.position)
        return self._written(value, node)

    def _constant(self, keyword: str, bindings: Mapping[str, Expr] = {}) -> Written | None:
        nodes = self.outline.formulas(keyword)
        if len(nodes) > 1:
            raise SpecError(f"`{keyword}` takes one formula", nodes[1].position, "decimals are written as in `0.5`")
        scope = Scope(f"`{keyword}`").binding(bindings)
        return self._written(self.resolver.real(nodes[0], scope), nodes[0]) if nodes else None

    def _minimum(self) -> Written | None:
        for formula in self.outline.formulas("minimum"):
            for node in walk(formula):
                if node.value in ("F", "Phi"):
                    raise SpecError(f"`minimum` cannot use `{node.value}`, whose meaning depends on it", node.position)
        return self._constant("minimum")

    def _step(self) -> Written | None:
        steps = self.outline.result_name("T")
        step = self._constant("step", {steps: self.store.leaf("name", steps, (), "steps", None)})
        if step and (value := number_of(step.expr)) is not None and value <= 0:
            raise SpecError(f"the step must be positive, not {value}", step.position)
        return step

    def _batch(self) -> Written | None:
        batch = self._constant("batch")
        if batch and (value := number_of(batch.expr)) is not None and (value < 1 or value.denominator != 1):
            raise SpecError(f"the batch must be a positive whole number, not {value}", batch.position)
        return batch

    def _let(self, definition: Definition) -> Let:
        """Resolves a let at the vars. It has no value there if it uses a name such as `t` that only its use binds."""
        text = self._text(definition.body, {formal: formal for formal in definition.formals or ()})
        used, value = definition.head in self.resolver.expanded, None
        if definition.formals is None:
            try:
                use = Node("name", (), definition.name, definition.position)
                value = self.resolver.resolve(use, Scope("a let", variables=True, randoms=True))
            except SpecError:
                if not used:
                    raise
        elif not used:
            self._check_names(definition)
        return Let(definition.head, text, value)

    def _check_names(self, definition: Definition) -> None:
        """Refuses unknown names in an unused let with arguments, whose types cannot be checked."""
        from lyapsym.language import unknown

        outline = self.outline
        known = {*outline.declared, *outline.sizes, *outline.lets, *filter(outline.gives, FUNCTIONS), "pi"}
        known |= {*outline.maps, *outline.clocks, *(METHOD_FORMS if outline.is_method else ())}
        for node in walk(definition.body):
            if node.op == "call" and node.value not in known and node.value not in BUILT_IN + SPECIAL_FORMS:
                raise unknown.function(node, outline, definition.formals or ())
            if node.op == "name" and node.value not in known and node.value in definition.free_names:
                raise unknown.name(node, outline, definition.formals or (), "a let")

    def _check_has_work(self) -> None:
        outline = self.outline
        if outline.has_objective and not outline.variables:
            raise SpecError("the spec has no `var`", outline.statements[CLASSES_KEYWORD][0].position, example("var"))
        assumed = any(node.value == "F" for formula in outline.formulas("assume") for node in walk(formula))
        described = outline.statements[CLASSES_KEYWORD] or outline.functions.keys() & {"F", "f"}
        if not (described or outline.statements["claim"] or (assumed and outline.has_objective)):
            hint = "give an objective (`F(x) = ...`, `f(x) = ...` or `F is ...`) or a `claim`"
            raise SpecError("the spec has nothing to check", Position(self.source, 1, 1), hint)


def _class_form(name: str, known: Mapping[str, tuple[str, ...]]) -> str:
    return f"{name}({', '.join(known[name])})" if known[name] else name
