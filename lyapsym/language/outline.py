"""Sorts a spec's statements by what they introduce, and refuses duplicates and circular definitions."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

from lyapsym.language import limits
from lyapsym.language.errors import counted, shortened, suggestion
from lyapsym.language.notation import Statement
from lyapsym.language.problem import Position, SpecError
from lyapsym.language.tree import Node, free_names, unparse, walk
from lyapsym.language.vocabulary import (
    BUILT_IN,
    CLASSES_KEYWORD,
    FUNCTIONS,
    KEYWORDS,
    LEVEL_FUNCTIONS,
    METHOD_FORMS,
    METHOD_TOKENS,
    POINT_FUNCTIONS,
    SAMPLE_KEYWORD,
    SPECIAL_FORMS,
    UNRESERVED,
    example,
)

_ONCE = ("title", "minimum", "minimizer", "step", "batch", "method")
_STEPS = ("next", "d/dt", "method")


@dataclass(frozen=True)
class Definition:
    """A `let`, or one of the functions. `formals` is None where the name has no brackets after it."""

    name: str
    formals: tuple[str, ...] | None
    body: Node
    position: Position

    @property
    def head(self) -> str:
        return self.name if self.formals is None else f"{self.name}({', '.join(self.formals)})"

    @cached_property
    def free_names(self) -> set[str]:
        return free_names(self.body) - set(self.formals or ())

    @property
    def called_names(self) -> set[str]:
        return {node.value for node in walk(self.body) if node.op == "call"}


@dataclass(frozen=True)
class Declared:
    kind: str
    """var, param or random; in a method spec also state, any or tune."""
    type: Node | None
    position: Position


class Outline:
    def __init__(self, statements: list[Statement]) -> None:
        self.statements: dict[str, list[Statement]] = defaultdict(list)
        self.declared: dict[str, Declared] = {}
        self.lets: dict[str, Definition] = {}
        self.functions: dict[str, Definition] = {}
        self.maps: dict[str, Statement] = {}
        """Each `function` and `operator`."""
        self.is_method = any(statement.keyword in _STEPS for statement in statements) or _asks_default(statements)
        self.is_flow = any(statement.keyword == "d/dt" for statement in statements)
        self.clocks = ("t" if self.is_flow else "k", "T") if self.is_method else ()
        for statement in statements:
            self._check_kind(statement)
            self._add(statement)
        self._free_functions = self._mentioned(statements) if self.is_method else set()
        self.sizes = self._sizes()
        self.variables = self._variables()
        self._check_reserved()
        self._check_cycles()
        self._check_derived_potential()

    def formulas(self, keyword: str) -> list[Node]:
        return [formula for statement in self.statements[keyword] for formula in statement.formulas]

    def of_kind(self, kind: str) -> list[str]:
        return [name for name, declared in self.declared.items() if declared.kind == kind and name not in self.sizes]

    @property
    def has_objective(self) -> bool:
        is_described = self.statements[CLASSES_KEYWORD] or self.statements[SAMPLE_KEYWORD] or self._free_functions
        return bool(is_described) or any(name in self.functions for name in (*POINT_FUNCTIONS, "R"))

    @property
    def has_formulas(self) -> bool:
        """Whether every sample loss that the spec uses is written out."""
        return "f" in self.functions or not self.gives("f")

    @property
    def objective_is_mean(self) -> bool:
        """Whether F is E[f]. Beside `F is`, an f that is built on F leaves F without a formula."""
        if "F" in self.functions or "f" not in self.functions:
            return False
        return not (self.statements[CLASSES_KEYWORD] and "F" in self._reachable("f"))

    @property
    def objective_is_abstract(self) -> bool:
        return self.has_objective and "F" not in self.functions and not self.objective_is_mean

    def gives(self, function: str) -> bool:
        """Whether formulas may use this one of F, f, Phi, R, g, psi, rho and chi."""
        if function == "F":
            return self.has_objective
        if function == "f" and (self.statements[SAMPLE_KEYWORD] or "f" in self._free_functions):
            return True
        return function in self.functions or (function == "Phi" and "R" in self.functions)

    def result_name(self, name: str) -> str:
        while name in self.declared or name in self.sizes or name in self.lets:
            name += "_"
        return name

    def point_formals(self, function: str) -> tuple[str, ...]:
        """The var that each argument of F, f, Phi or R stands for. A var's own name stands for that var."""
        written = (self.functions[function].formals or ()) if function in self.functions else ()
        written = written[: len(self.variables)]
        return written if set(written) == set(self.variables) else self.variables

    def renaming(self, function: str) -> dict[str, str]:
        """Maps each argument name of a given function to what it stands for: a var, `t` or `z`."""
        definition = self.functions[function]
        meant = ("z",) if function in LEVEL_FUNCTIONS else self.point_formals(function) + ("t",) * (function == "R")
        hint = f"write `{function}({', '.join(meant)}) = ...`"
        if function not in LEVEL_FUNCTIONS and not self.variables:
            names = [formal for formal in definition.formals or ("x",) if formal != "t"]
            raise SpecError("the spec has no `var`", definition.position, f"add `var {', '.join(names)}`")
        if definition.formals is None or len(definition.formals) != len(meant):
            raise SpecError(f"{function} takes {counted(len(meant), 'argument')}", definition.position, hint)
        renaming = dict(zip(definition.formals, meant, strict=True))
        for formal, meaning in renaming.items():
            if function not in LEVEL_FUNCTIONS and formal in self.variables and formal != meaning:
                raise SpecError(f"the var `{formal}` stands in the place of `{meaning}`", definition.position, hint)
        return renaming

    def names_seen(self, node: Node) -> set[str]:
        """The names whose meaning at its place may matter to a formula, directly or through a let or a bare `F`."""
        own = free_names(node)
        used = own | {part.value for part in walk(node) if part.op == "call"}
        at_vars = self.variables if any(name in own and self.gives(name) for name in POINT_FUNCTIONS) else ()
        return own.union(at_vars, *(self.seen_by_lets.get(name, ()) for name in used))

    @cached_property
    def seen_by_lets(self) -> dict[str, set[str]]:
        self.seen_by_lets = seen = dict[str, set[str]]()  # Each is filled in after those that it uses.
        for name in TopologicalSorter(self._uses()).static_order():
            if let := self.lets.get(name):
                seen[name] = self.names_seen(let.body) - set(let.formals or ())
        return seen

    def _check_kind(self, statement: Statement) -> None:
        """Refuses a method's statement in a spec with no method, and the reverse."""
        keyword, at = statement.keyword, statement.position
        if not self.is_method and (keyword in METHOD_TOKENS or keyword == SAMPLE_KEYWORD):
            hint = "add a step such as `next w = w - eta*grad(F)`, a `d/dt` or a `method`"
            raise SpecError(f"`{keyword}` belongs to a spec with a method", at, hint)
        if self.is_flow and keyword in ("next", "method"):
            raise SpecError(f"`{keyword}` cannot stand beside `d/dt`", at, "time is either discrete or continuous")
        name = keyword or statement.formulas[0].value
        if self.is_method and name in ("step", "R", *LEVEL_FUNCTIONS):
            hint = "the step size is part of `next`" if keyword else "state a rate with `show`, or write `let`"
            raise SpecError(f"a spec with a method cannot have `{name}`", at, hint)

    def _mentioned(self, statements: list[Statement]) -> set[str]:
        """Which of F and f a method spec uses without giving the name another meaning."""
        used = {node.value for statement in statements for formula in statement.formulas for node in walk(formula)}
        formals = {formal for let in self.lets.values() for formal in let.formals or ()}
        return (used & {"F", "f"}) - {*self.declared, *self.lets, *self.maps, *formals}

    def _add(self, statement: Statement) -> None:
        keyword = statement.keyword
        if keyword in _ONCE and self.statements[keyword]:
            raise _twice(keyword, self.statements[keyword][0].position, statement.position)
        self.statements[keyword].append(statement)
        if keyword in ("function", "operator", "tune") and any(written for _, written in statement.declared):
            raise SpecError(f"`{keyword}` takes no type", statement.position, example(keyword))
        if keyword in ("function", "operator"):
            for name, _ in statement.declared:
                self._claim_name(name.value, statement.position)
                self.maps[name.value] = statement
            return
        # A type is shared by the names before it: `u, v : vector(d)`.
        types: list[Node | None] = []
        for _, written_type in reversed(statement.declared):
            types.append(written_type or (types[-1] if types else None))
        for (name, _), type_node in zip(statement.declared, reversed(types), strict=True):
            position = name.position or statement.position
            self._claim_name(name.value, position)
            self.declared[name.value] = Declared(keyword, type_node, position)
            if len(self.declared) > limits.DECLARED_NAMES:
                message = f"the spec declares more than {limits.DECLARED_NAMES:,} names"
                raise SpecError(message, position, "use a vector, as in `var w : vector(5000)`")
        if keyword == "let":
            definition = _definition(statement)
            self._claim_name(definition.name, statement.position)
            if definition.formals is not None and definition.name in {*BUILT_IN, *SPECIAL_FORMS} - {*UNRESERVED}:
                raise SpecError(f"`{definition.name}` is a built-in function", statement.position, "use another name")
            self.lets[definition.name] = definition
        elif not keyword and self.is_method and statement.formulas[0].value == "Phi":
            self._claim_name("Phi", statement.position)  # A formula in the state, whatever arguments it lists.
            self.lets["Phi"] = Definition("Phi", None, _definition(statement).body, statement.position)
        elif not keyword:
            self._add_function(_definition(statement))

    def _add_function(self, definition: Definition) -> None:
        name = definition.name
        if name not in FUNCTIONS:
            keywords = (*KEYWORDS, *(METHOD_TOKENS if self.is_method else ()))
            close = suggestion(name, FUNCTIONS if definition.formals else keywords + FUNCTIONS)
            hint = (
                close or f"the functions are {', '.join(FUNCTIONS)}; for any other write `let {definition.head} = ...`"
            )
            raise SpecError(f"no statement starts with `{name}`", definition.position, hint)
        if name in self.functions:
            raise _twice(name, self.functions[name].position, definition.position)
        self.functions[name] = definition

    def _claim_name(self, name: str, position: Position) -> None:
        if earlier := self.declared.get(name) or self.lets.get(name) or self.maps.get(name):
            raise _twice(name, earlier.position, position)

    def _sizes(self) -> tuple[str, ...]:
        """The names that types use as sizes. A real param that is used so is a size."""
        types = [declared.type for declared in self.declared.values() if declared.type]
        names = dict.fromkeys(size.value for written in types for size in written.args if size.op == "name")
        taken = {name for name, declared in self.declared.items() if declared.kind != "param" or declared.type}
        return tuple(name for name in names if name not in taken and name not in self.lets and name != "pi")

    def _variables(self) -> tuple[str, ...]:
        """The vars in the order of the objective's arguments, so that the order of `var` lines does not matter."""
        names = tuple(self.of_kind("var"))
        for function in (*POINT_FUNCTIONS, "R"):
            if function in self.functions:
                written = (self.functions[function].formals or ())[: len(names)]
                return written if set(written) == set(names) else names
        return names

    def _check_reserved(self) -> None:
        places = {name: entry.position for name, entry in (self.lets | self.declared | self.maps).items()}
        for declared in self.declared.values():
            places |= {size.value: declared.position for size in (declared.type or Node("")).args if size.op == "name"}
        meanings = {"pi": "π"}
        if self.is_method:
            meanings |= dict(zip(self.clocks, ("the method's clock", "the length of the run"), strict=True))
            called = {*self.maps, *(name for name, let in self.lets.items() if let.formals)}
            words = [*METHOD_FORMS, *called & {"mean", "best"}, *self.maps.keys() & {*BUILT_IN, *SPECIAL_FORMS}]
            meanings |= dict.fromkeys(sorted(words), "a built-in function") | {"E": "the mean over the noise"}
        elif self.has_objective:
            meanings |= {"t": "the time of the flow", "Phi0": "the potential at the start"}
        meanings |= {name: "a function of this spec" for name in POINT_FUNCTIONS if self.gives(name)}
        for name, meaning in meanings.items():
            if name in places:
                raise SpecError(f"`{name}` cannot be declared: it is {meaning}", places[name], "use another name")
        for name in sorted(self.functions.keys() & self.lets.keys()):
            if self.lets[name].formals is not None:
                first, second = sorted([self.functions[name].position, self.lets[name].position], key=_line)
                raise _twice(name, first, second)

    def _uses(self) -> dict[str, list[str]]:
        """What each definition mentions. Functions are keyed with brackets, as `rho` can be a let's name too."""
        uses = {}
        for key, definition in self._definitions().items():
            bare = [
                f"{name}()" if name in POINT_FUNCTIONS and self.gives(name) else name for name in definition.free_names
            ]
            called = [f"{name}()" if self.gives(name) else name for name in definition.called_names]
            # `let I = I(n)` calls the built-in function, not itself.
            uses[key] = sorted(bare + [name for name in called if name not in self.lets or self.lets[name].formals])
        return uses

    def _definitions(self) -> dict[str, Definition]:
        randoms = {
            name.value: Definition(name.value, None, Node("list", line.formulas[0].args), line.position)
            for line in self.statements["random"]
            for name, _ in line.declared
        }
        return self.lets | randoms | {f"{name}()": definition for name, definition in self.functions.items()}

    def _reachable(self, *names: str) -> set[str]:
        seen: set[str] = set()
        uses, waiting = self._uses(), [key for name in names for key in (name, f"{name}()")]
        while waiting:
            fresh = set(uses.get(waiting.pop(), ())) - seen
            seen |= fresh
            waiting += fresh
        return {key.removesuffix("()") for key in seen}

    def _check_cycles(self) -> None:
        uses, definitions = self._uses(), self._definitions()
        hints = {}
        if self.objective_is_mean:
            uses["F()"], hints["F()"] = ["f()"], "without a formula or classes of its own, F is E[f]"
        if "R" in self.functions and "Phi" not in self.functions:
            uses["Phi()"], hints["Phi()"] = ["R()", "g()", "F()"], "without a formula, Phi is made from R, g and F"
        try:
            TopologicalSorter(uses).prepare()
        except CycleError as error:
            cycle = error.args[1][:0:-1]
            first = min((key for key in cycle if key in definitions), key=lambda key: _line(definitions[key].position))
            start = cycle.index(first)
            chain = [key.removesuffix("()") for key in cycle[start:] + cycle[: start + 1]]
            through = f": {' uses '.join(chain)}" if len(cycle) > 1 else ""
            hint = next((hints[key] for key in cycle if key in hints), "")
            raise SpecError(
                f"`{chain[0]}` is defined through itself{through}", definitions[first].position, hint
            ) from None

    def _check_derived_potential(self) -> None:
        """Refuses a `Phi` that is derived from R in the lines, such as `domain`, on which that derivation depends."""
        if "R" not in self.functions or "Phi" in self.functions:
            return
        for keyword in ("assume", "domain", "random", "minimizer", "minimum", "batch", CLASSES_KEYWORD):
            for formula in self.formulas(keyword):
                names = {node.value for node in walk(formula) if node.op in ("name", "call")}
                if "Phi" in names | self._reachable(*names):
                    message = f"`{keyword}` cannot use a `Phi` that is derived from R, as the derivation depends on it"
                    raise SpecError(message, formula.position, "add a line `Phi(...) = ...`")


def _asks_default(statements: list[Statement]) -> bool:
    """Whether the spec is a loss with a `constraint` or a `norm1`, which only a method can minimise."""
    heads = {line.formulas[0].value for line in statements if line.keyword in ("", "let")}
    if (
        "norm1" in heads
        or not heads & {"F", "f"}
        or any(line.keyword in ("state", "any", "tune") for line in statements)
    ):
        return False
    calls = (node for line in statements for formula in line.formulas for node in walk(formula) if node.op == "call")
    return any(line.keyword == "constraint" for line in statements) or any(node.value == "norm1" for node in calls)


def _line(position: Position) -> int:
    return position.line


def _twice(name: str, first: Position, second: Position) -> SpecError:
    return SpecError(f"`{name}` is given twice, first on line {first.line}", second)


def _definition(statement: Statement) -> Definition:
    head, body = statement.formulas
    formals = tuple(formal.value for formal in head.args)
    plain = all(formal.op == "name" for formal in head.args)
    if head.op not in ("name", "call") or not plain or (head.op == "call" and not formals):
        message = f"`{shortened(unparse(head))}` cannot be defined: only a name can, with or without arguments"
        raise SpecError(message, head.position, example(statement.keyword))
    if len(set(formals)) < len(formals):
        raise SpecError("two arguments have the same name", head.position)
    return Definition(head.value, formals or None, body, statement.position)
