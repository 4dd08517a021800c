"""From a spec to an inner one that has the proof, and from the inner one's bounds back.

The inner spec has the library's lines in the place of `method`, and a class in the place of a formula. Each run of the
outer spec is one of its runs, once its further params have the plan's values: every hypothesis that it adds is proved
here. So what holds for the inner one holds for the outer.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from lyapsym.kernel.evaluate import truth
from lyapsym.language import library, rewriting
from lyapsym.language.library import COST, Application, Form
from lyapsym.language.method_resolver import names_in
from lyapsym.language.problem import Expr, Problem, descendants
from lyapsym.language.reader import reparse
from lyapsym.language.rewriting import filled, listed, read, written
from lyapsym.language.summands import Cut, split
from lyapsym.language.tree import free_names, unparse, walk
from lyapsym.language.typed_text import Writer, compared
from lyapsym.language.vocabulary import UNRESERVED
from lyapsym.logic.algorithms.concrete.bounds import Bounds, as_decimal, without_root
from lyapsym.logic.algorithms.concrete.convex_sums import ConvexSum
from lyapsym.logic.algorithms.concrete.descriptions import minimizer_name, on_the_class
from lyapsym.logic.algorithms.concrete.general_facts import GeneralFacts
from lyapsym.logic.algorithms.concrete.ridges import column, exact
from lyapsym.logic.algorithms.concrete.shapes import Shape
from lyapsym.logic.algorithms.context import MethodContext
from lyapsym.logic.algorithms.examples.interpreter import Interpreter
from lyapsym.logic.algorithms.obligations import Obligation
from lyapsym.logic.findings import HOLDS, Evidence, Finding, attempt, every, unknown
from lyapsym.logic.theorem import Unproved, insist
from lyapsym.report.model import Formula, Guarantee


@dataclass(frozen=True)
class Plan:
    """How the inner spec is made from the user's. A certificate holds it, so none of it is trusted."""

    form: str = ""
    given: dict[str, str] = field(default_factory=dict)
    """What the form's constants and unknown functions stand for in the inner spec."""
    bounds: dict[str, str] = field(default_factory=dict)
    """The aims of the inner spec, each with a bound to show, or with "" for the aim as it is written."""
    facts: dict[str, str] = field(default_factory=dict)
    values: dict[str, str] = field(default_factory=dict)
    """The value of each param that the inner spec adds."""
    relations: list[str] = field(default_factory=list)
    """What the inner spec assumes of those params."""
    cut: Cut = "none"
    convex: dict[str, Any] | None = None
    """The data of a `ConvexSum`, which then proves the facts."""
    added: list[str] = field(default_factory=list)
    """Lines for what the spec leaves open: its minimum and its start."""


def open_lines(problem: Problem) -> dict[str, str]:
    """The lines that a plan may add to a spec on a formula that states no minimum or no start."""
    assert problem.method
    lines = {}
    if not (problem.minimum or problem.minimum_unknown or problem.method.constraint):
        lines["minimum"] = "minimum unknown"
    if not problem.start and problem.method.named and not any(aim.bound for aim in problem.method.aims.values()):
        lines["start"] = "start " + ", ".join(f"{declared.name} = 0" for declared in problem.variables)
        if all(len(x.shape) < 2 and not set(x.shape) & {*problem.sizes} for x in problem.variables):
            ones = (f"{x.name} = {[1] * int(x.shape[0]) if x.shape else 1}" for x in problem.variables)
            lines["other start"] = "start " + ", ".join(ones)
    return lines if problem.method.has_formula else {}


def completed(problem: Problem, added: list[str]) -> Problem:
    is_once = len({line.split()[0] for line in added}) == len(added)
    insist(is_once and set(added) <= set(open_lines(problem).values()), "lines that the spec leaves open")
    return reparse(problem, "\n".join([problem.text, *added])) if added else problem


class Transfer:
    def __init__(self, problem: Problem, plan: Plan, evidence: Evidence, shape: Shape | None = None) -> None:
        """`shape` is the loss as it has been read already, if it has."""
        self.plan, self._evidence, self._shape = plan, evidence, shape
        self.written = completed(problem, plan.added)
        assert self.written.method
        self._method = self.written.method
        self.form: Form | None = None
        if named := plan.form and self._method.named:
            (self.form,) = [form for form in library.forms(named) if form.name == plan.form]
            insist(plan.cut == self.form.cut, "the method's own parts of F")
        insist(self.form or not self._method.named, "a form of the method")
        names = rewriting.fresh(plan.values, problem.text)
        insist(all(x == y == rewriting.parse_formula(x).value for x, y in names.items()), "new params")
        for key, text in plan.facts.items():
            insist(bool(text) != key.endswith((".convex", ".quadratic")), "a constant for each fact that has one")
        for text in filter(None, plan.bounds.values()):  # A condition would add an aim, and so shift the ids.
            insist(rewriting.parse_formula(text).op not in ("compare", "and"), "bounds that are formulas")
        insist(self._method.has_formula or not (plan.facts or plan.values or plan.relations), "a formula")
        for text in (*plan.facts.values(), *plan.relations, *plan.given.values()) if self._method.has_formula else ():
            self._filled(text or "0")

    def _filled(self, text: str) -> str:
        """A formula of the inner spec as the outer one reads it. Refuses one whose names could then mean more."""
        shadowing = {let.head.partition("(")[0] for let in self.written.lets if not let.expr} & {*UNRESERVED}
        own = shadowing | self.plan.values.keys()  # The inner spec may leave such a let out.
        for node in walk(rewriting.parse_formula(text)) if self._method.has_formula else ():
            insist(node.op != "sum" and not (node.op == "call" and node.value in own), "no sum, and plain calls")
        return filled(text, self.plan.values)

    @cached_property
    def application(self) -> Application | None:
        given = {name: filled(text, self.plan.values) for name, text in self.plan.given.items()}
        return Application(self.written, self.form, given) if self.form else None

    @cached_property
    def outer(self) -> Problem:
        """The spec with its method written out."""
        return reparse(self.written, self.application.text(False)) if self.application else self.written

    @cached_property
    def _has_minimizer(self) -> bool:
        return bool(self.plan.convex or self.written.minimizer or "F.strongly_convex" in self.plan.facts)

    @cached_property
    def _described(self) -> Problem:
        """The inner spec, with its `method` still a name."""
        plan, problem = self.plan, self.written
        if not self._method.has_formula:
            return problem
        if not self.form:  # An aim that a class cannot speak of is left out.
            kept = zip(self._method.aims, aims_in(problem.text), strict=False)
            asked = [_line(aim, "") for check, aim in kept if check in plan.bounds]
            problem = replace(problem, text=library.with_aims(problem.text, asked))
        is_stated = bool(problem.minimizer) and (not plan.convex or self._is_at_minimizer)
        text = on_the_class(
            problem,
            {key: x and filled(x, {}) for key, x in plan.facts.items()},
            plan.cut,
            self._has_minimizer,
            is_stated,
        )
        text += "".join(f"param {unparse(rewriting.parse_formula(name))}\n" for name in plan.values)
        text += "".join(f"assume {filled(relation, {})}\n" for relation in plan.relations)
        return reparse(problem, text)

    @cached_property
    def inner_application(self) -> Application | None:
        given = self.plan.given | ({"v": minimizer_name(self.written)} if self._method.has_formula else {})
        if not (self.form and self.application):
            return None
        # What the inner spec proves is printed and read with the outer one's names.
        found = Application(self._described, self.form, given, self.written.text)
        tuned = (name for each in self.form.of("tune") for name in rewriting.defines(each))
        insist(all(found.names[x] == self.application.names[x] for x in tuned), "the same tuned names in both specs")
        return found

    @cached_property
    def _asked(self) -> tuple[str, dict[str, str]]:
        """The text of the inner spec, and the id there of each aim."""
        plan, application = self.plan, self.inner_application
        text = application.text(True) if application else self._described.text
        checks = [*self.outer.method.aims] if self.outer.method else []
        checks = checks if application else [check for check in checks if check in plan.bounds]
        aims = aims_in(text) or [("measure", self.outer.method.aims[checks[0]].text, "")]  # type: ignore[union-attr]
        lines = {x: _line(aim, plan.bounds[x]) for x, aim in zip(checks, aims, strict=True) if x in plan.bounds}
        ids: dict[str, str] = {}
        for kind in ("show", "measure"):
            ids |= {x: f"{kind}.{k}" for k, x in enumerate((x for x in lines if lines[x].startswith(kind)), 1)}
        return library.with_aims(text, [*lines.values()]), ids

    @cached_property
    def inner(self) -> Problem:
        """The spec that has the proof. If the plan gives it all its bounds, a setting of T is left out."""
        insist(self.plan.bounds, "an aim for the inner spec")  # Without one, `link` does not look at that spec.
        is_open = all(self.plan.bounds.values())
        settings = {name: value for name, value in self.written.settings.items() if name != "T" or not is_open}
        text = written(each for each in read(self._asked[0]) if each.keyword != "set")
        return reparse(replace(self.written, settings=settings), text)

    @property
    def inner_ids(self) -> dict[str, str]:
        """The id in the inner spec of each check that it may prove."""
        invariants = [f"invariant.{k + 1}" for k in range(len(self._method.invariants))]
        return {name: name for name in ("method", *invariants)} | self._asked[1]

    @cached_property
    def context(self) -> MethodContext:
        return MethodContext(self.written, self._evidence, lambda context, task: iter(()))

    @cached_property
    def convex(self) -> ConvexSum:
        return ConvexSum(self._shape or Shape(self.written), self.plan.convex or {}, self._evidence)

    @cached_property
    def _is_at_minimizer(self) -> bool:
        terms = self.convex.shape.reader.terms
        stated = [exact(entry) for item in self.written.minimizer for entry in terms.array(item.expr)]
        return bool(stated) and not self.convex.residual and column(stated) == self.convex.point

    @cached_property
    def _least(self) -> Finding:
        """That the convex sum attains its minimum, and that F is the formula less that minimum."""
        problem, convex = self.written, self.convex
        if not (problem.minimum_unknown or (self._method.constraint and not problem.minimum)):
            stated = exact(convex.shape.reader.terms.term(problem.minimum)) if problem.minimum else 0
            if convex.least is None or convex.least != stated:
                return unknown("The least value of the formula is not shown to be the one that the spec states.")
        return convex.finding.because("`F` is convex, and attains its minimum.")

    def about_loss(self, check: str) -> Finding:
        if not self.plan.convex:
            return self.link if check == "objective" and self.plan.facts else unknown("")
        if check == "objective":
            return self._least
        if check == "minimizer":
            found = self._least if self._is_at_minimizer else unknown("")
            return found.because("A subgradient there is 0, or points out of the constraint set.")
        (item,) = [item for item in self.written.classes if f"class.{item.name}" == check]
        is_smooth = self.convex.form(self.convex.shape.whole, 1) is not None
        constants = [exact(self.convex.shape.reader.terms.term(constant)) for constant in item.constants]
        holds = is_smooth and self.convex.holds(f"F.{item.name}", constants[0] if constants else None, "none")
        return self._least.because("By bounds on each term.") if holds else unknown("")

    @cached_property
    def link(self) -> Finding:
        """That the hypotheses of the inner spec hold."""
        return attempt(self._link) if self._method.has_formula else HOLDS

    def _link(self) -> Finding:
        plan, context = self.plan, self.context
        facts = {key: text and filled(text, plan.values) for key, text in plan.facts.items()}
        signs = [f"0 {'<' if '.' in key else '<='} {text}" for key, text in facts.items() if text]
        signs += [f"0 <= {filled(text, plan.values)}" for text in (*plan.values, *plan.given.values())]
        found = [self._closed(text) for text in (*signs, *(filled(x, plan.values) for x in plan.relations))]
        if plan.bounds and self.inner.method and "f" in self.inner.method.unknowns:
            # The inner spec takes no gradient of a sample that it knows only to be convex and Lipschitz.
            has_kinks = facts.keys() >= {"f.convex", "f.lipschitz"} and not any(x.startswith("F.") for x in facts)
            insist(has_kinks or facts.keys() & {"f.smooth", "variance"}, "a sample with a gradient")
        if plan.bounds and self.form and plan.cut == "prox":
            # The inner spec takes the prox of each part that is not known to be smooth, and the outer only that of h.
            smooth = {"S.smooth"} if self._has_rough_part else {"F.smooth", "f.smooth"}
            insist(facts.keys() & smooth and "h.smooth" not in facts, "the same parts of F in both specs")
        if plan.convex:
            for key, text in facts.items():
                constant = exact(self.convex.shape.reader.terms.term(context.formula(text, ()))) if text else None
                if not self.convex.holds(key, constant, plan.cut):
                    raise Unproved(f"The formula is not shown to have the property `{key}`.")
            return every([*found, self._least, self.convex.finding])
        general = GeneralFacts(context)
        insist(facts.keys() & {"F.smooth", "f.smooth"} and not self._has_rough_part, "a smooth formula")
        return every([*found, *(general.holds(key, facts) for key in facts), general.least(facts)])

    @property
    def _has_rough_part(self) -> bool:
        return bool(split(self.written, self.plan.cut)[1])

    def _shared(self, formula: Expr) -> Expr:
        """It has one meaning in both specs. The mean of `f` has the minimum taken off in the inner one alone."""
        has_sample = any((node.op, node.value) == ("apply", "f") for node in descendants([formula]))
        insist(not (has_sample and self._method.has_formula), "constants without a value of `f`")
        return formula

    def _closed(self, text: str) -> Finding:
        condition = self._shared(self.context.condition(text).expr)
        names = names_in(condition)
        params = {declared.name for declared in self.written.params} - {*self._method.tuned}
        insist(names <= {*self.written.sizes, *params}, "constants")
        if not names and truth(Interpreter(self.written, {}).term(condition)):
            return HOLDS
        return self.context.claims(Obligation("end", condition, f"`{text}`"))

    def carried(self, check: str, inner: Guarantee) -> tuple[Guarantee, Finding]:
        """An inner guarantee restated for the outer spec, and the finding on which the restated one rests."""
        assert self.outer.method
        aim, found = self.outer.method.aims[check], self.link
        bound = self.plain(inner.bound)
        if aim.bound and (stated := self._worked_out(aim.bound.text)) != bound:
            found, bound = every([found, self.is_below(bound, aim.bound.text)]), stated
        tuned = self.settings | {name: self.plain(text) for name, text in inner.tuned.items()}
        fixed = [f"T == {self.written.settings['T'].text}"] if "T" in self.written.settings else []
        conditions = tuple(dict.fromkeys(Formula(self._filled(x)) for x in (*inner.conditions, *fixed)))
        restated = replace(inner, check=check, bound=bound, tuned=tuned, conditions=conditions, short=None)
        return replace(restated, quantity=Formula(aim.quantity.text)), found

    def is_below(self, low: str, high: str) -> Finding:
        """That the bound `low` is at most `high`, for every T that the spec allows."""
        if found := attempt(Bounds(self.context).is_below, low, high):
            return found
        left, right = (self.context.formula(text, ("T",)) for text in (low, high))
        return attempt(self.context.claims, Obligation("end", compared(left, "<=", right), f"`{low} <= {high}`"))

    def plain(self, text: str) -> Formula:
        """A formula of the inner spec, written in the user's own params and T, with its numbers worked out."""
        return self._worked_out(self._filled(text))

    def _worked_out(self, text: str) -> Formula:
        formula = self._shared(self.context.formula(text, ("T",)))
        write = Writer(replace(self.context.problem, lets=()))
        rooted = unparse(rewriting.rebuilt(write.node(formula), without_root))
        return Formula(write(self.context.formula(rooted, ("T",))))

    @cached_property
    def settings(self) -> dict[str, Formula]:
        if not (self.form and self.application):
            return {}
        own, translated = self.application.names, self.application.translated
        settings = ((x, rewriting.parse_formula(text)) for x, text in self.form.settings.items() if x != COST)
        found = {own[x]: rewriting.parse_formula(self._worked_out(translated(formula))) for x, formula in settings}
        # Fractions within a fraction are hard to read.
        short = {x: rewriting.rebuilt(node, as_decimal) for x, node in found.items() if free_names(node) == {"T"}}
        return {x: Formula(unparse(node)) for x, node in (found | short).items()}


def aims_in(text: str) -> list[tuple[str, str, str]]:
    """The keyword, the measure and the bound of each aim of a spec, in the order of their ids."""
    statements = read(text)
    shows = [node.args if node.value == "<=" else node.args[::-1] for node in listed(statements, "show")]
    found = [("show", unparse(measure), unparse(bound)) for measure, bound in shows]
    return found + [("measure", unparse(node), "") for node in listed(statements, "measure")]


def _line(aim: tuple[str, str, str], bound: str) -> str:
    _, measure, own = aim
    return f"show {measure} <= {filled(bound, {}) if bound else own}" if bound or own else f"measure {measure}"
