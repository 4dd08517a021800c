"""The library of methods, and what `method NAME` stands for.

Each file of `methods/` is a spec on a class of functions, with the theorem that it proves. `NAME-x.lyp` is a form of
the method `NAME` for other hypotheses. The var is `w`. `S` and `h` are the parts of F without and with kinks.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property

from lyapsym import resources
from lyapsym.language import rewriting
from lyapsym.language.errors import suggestion
from lyapsym.language.notation import Statement
from lyapsym.language.problem import Position, Problem, SpecError
from lyapsym.language.reader import reparse
from lyapsym.language.rewriting import AIMS, STEPS, changed, defines, listed, mentions, read, renaming, written
from lyapsym.language.summands import Cut, split, sum_text
from lyapsym.language.tree import Node, unparse, walk

COST = "gradients"
"""A let of this name gives the mean number of full gradients in a step, where the text suggests another."""
DEFAULT = "default"
"""The name of the forms with `_DEFAULT_MARK`. A loss with no method gets the first that applies."""
_DEFAULT_MARK = "\n# A default for a loss with kinks or a constraint.\n"
_OF_DESCENT = ("step", "R", "Phi", "g", "psi", "rho", "chi")


class Inapplicable(Exception):
    """A form of a method does not apply to a spec. The message is the reason, as a sentence."""


@dataclass(frozen=True)
class Form:
    name: str
    text: str

    @cached_property
    def statements(self) -> list[Statement]:
        return read(self.text)

    def of(self, *keywords: str) -> list[Statement]:
        return [statement for statement in self.statements if statement.keyword in keywords]

    @property
    def title(self) -> str:
        return self.of("title")[0].formulas[0].value

    @cached_property
    def cut(self) -> Cut:
        if "h" not in mentions(*self.statements):
            return "none"
        return "prox" if "prox" in mentions(*self.statements) or self.is_for_both else "kinks"

    @cached_property
    def is_for_both(self) -> bool:
        """Whether it is for a loss with a term h and a constraint as well."""
        return bool(self.of("constraint")) and "h" in mentions(*self.statements)

    @cached_property
    def settings(self) -> dict[str, str]:
        """The form's lets that are the same at every step, as formulas in its constants and T."""
        fixed = {"T", "sqrt", *(name for statement in self.of("param") for name in defines(statement))}
        found: dict[str, str] = {}
        for head, body in (statement.formulas for statement in self.of("let")):
            if {node.value for node in walk(body) if node.op in ("name", "call")} <= fixed | found.keys():
                found[head.value] = rewriting.filled(unparse(body), found)
        return found

    @property
    def measures(self) -> list[tuple[Node, Node | None]]:
        """The form's measures, each with the bound that it shows, or with None."""
        shown = [(node.args[0], node.args[1]) for node in listed(self.statements, "show")]
        return [*shown, *((node, None) for node in listed(self.statements, "measure"))]


def names() -> list[str]:
    return sorted(path.stem for path in resources.METHODS.glob("*.lyp") if "-" not in path.stem)


@cache
def _forms(name: str) -> list[Form]:
    paths = [resources.METHODS / f"{name}.lyp", *sorted(resources.METHODS.glob(f"{name}-*.lyp"))]
    return [Form(path.stem, path.read_text(encoding="utf-8")) for path in paths]


def forms(name: str, at: Position | None = None) -> list[Form]:
    if name == DEFAULT:
        return [form for each in names() for form in _forms(each) if _DEFAULT_MARK in form.text]
    if name not in (known := names()):
        hint = suggestion(name, known) or "`lyapsym methods` lists them"
        raise SpecError(f"the library has no method named {name!r}", at, hint)
    return _forms(name)


def with_default(problem: Problem) -> Problem:
    return problem if problem.method else reparse(problem, f"{problem.text}\nmethod {DEFAULT}\n")


def written_out(problem: Problem, completed: str) -> Problem:
    """The spec as a check has completed it, with the lines of a library method written out."""
    statements = [each for each in read(completed or problem.text) if each.keyword != "set"]
    found = reparse(problem, written(statements))
    if found.method and found.method.named:
        raise SpecError("the method does not apply, so there is no run", hint="`lyapsym check` says what it needs")
    return found


def with_method(text: str, source: str, name: str) -> str:
    """The spec with this method in place of its own, and without the lines about that. Line numbers are kept."""
    forms(name)
    statements = rewriting.parse_statements(text, source)
    own = {x for each in statements if each.keyword in STEPS for x in defines(each)} | {"next", "Phi"}
    for _ in statements:  # A let that uses one of these goes too.
        own |= {x for each in statements if each.keyword == "let" and mentions(each) & own for x in defines(each)}
    lines: list[str] = []
    for each in statements:
        kind = each.keyword or defines(each)[0]
        if kind not in (*STEPS, *_OF_DESCENT, "invariant") and not mentions(each) & own:
            lines += [""] * (each.position.line - 1 - len(lines)) + [written([each]).rstrip()]
    return "\n".join([*lines, f"method {name}\n"])


class Application:
    """One form of a method on one spec. `given` has the spec's own formula for each constant and unknown function."""

    def __init__(self, problem: Problem, form: Form, given: Mapping[str, str], beside: str = "") -> None:
        """The method's own names are also kept apart from those of the spec `beside`."""
        assert problem.method
        self.form, self._problem, self._constraint = form, problem, problem.method.constraint
        self._own = rewriting.in_one_var(problem)
        ((variable, kind), *others) = [pair for each in self._own if each.keyword == "var" for pair in each.declared]
        if others:
            raise Inapplicable("The library needs one var, or several that are all reals.")
        local = [x for each in form.of("let", "random", *STEPS) for x in defines(each)]
        taken = (written(self._own), beside, *(f"claim {text}" for text in given.values()))
        self.names = rewriting.fresh([*local, "S", "h"], *taken) | {"w": variable.value}
        outside = {x for each in form.of("param", "function", "operator") for x in defines(each)}
        self.names |= {name: text for name, text in given.items() if name in outside - {"S", "h"}}
        self._kind = kind or Node("name", value="real")
        smooth, self._rough = split(problem, form.cut)
        self._parts = {"S": smooth, "h": self._rough} if self._rough and form.cut == "prox" else {}
        if not self._parts:
            self.names["S"] = "F"
        used = mentions(*form.of("let", *STEPS))
        if form.is_for_both and not (self._constraint and self._rough):
            raise Inapplicable("It needs a term with kinks and a constraint.")
        if self._constraint and not form.is_for_both and (self._rough or not used & {"prox", "project", "vertex"}):
            kinks = " beside a term with kinks" * bool(self._parts)
            raise Inapplicable(f"It does not keep to a constraint set{kinks}.")

    def _change(self, node: Node) -> Node:
        if node.op == "call" and node.value == "vector":
            return self._kind
        if node.op == "call" and node.value == "prox" and node.args[0].value == self.names["h"] and not self._parts:
            node = Node("call", node.args[2:], "project")
        if node.op == "call" and node.value == "project" and not self._constraint:
            return node.args[0]
        return self._rename(node)

    @cached_property
    def _rename(self) -> Callable[[Node], Node]:
        return renaming(self.names)

    def translated(self, node: Node) -> str:
        return unparse(rewriting.rebuilt(node, self._change))

    def text(self, with_hints: bool) -> str:
        """The spec with the method's own lines in the place of `method`."""
        form, problem = self.form, self._problem
        lines = [each for each in form.of("let", "random", *STEPS) if defines(each) != [COST]]
        has_hint = any(not each.keyword and defines(each) == ["Phi"] for each in self._own)
        if with_hints:
            lines += [each for each in form.of("") if defines(each) == ["Phi"] and not has_hint]
            lines += form.of("invariant")
        parts = "".join(
            f"let {self.names[name]}({self.names['w']}) = {sum_text(problem, terms)}\n"
            for name, terms in self._parts.items()
        )
        asks = any(each.keyword in (*AIMS, "claim") for each in self._own)
        aim = "" if asks else f"measure {self.translated(form.measures[0][0])}\n"
        own = [each for each in self._own if each.keyword != "method"]
        return written(own) + parts + written(changed(each, self._change) for each in lines) + aim


def with_aims(text: str, aims: list[str]) -> str:
    """The spec with these lines in place of its own `show`, `measure` and `claim` lines."""
    kept = [each for each in read(text) if each.keyword not in (*AIMS, "claim")]
    return written(kept) + "".join(f"{line}\n" for line in aims)
