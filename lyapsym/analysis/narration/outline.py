"""What a theorem's derivation is made of, and its formulas in the reader's notation."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import sympy
from sympy import Expr, S, Symbol

from lyapsym.analysis.narration.short_forms import printer
from lyapsym.calculus.conditions import Comparison, conjuncts
from lyapsym.calculus.scalars import symbols_in
from lyapsym.logic.established import Fact
from lyapsym.logic.runs import FIRST_POWER, RATIO, TERM, Run
from lyapsym.logic.scope import BOUND, CAP, DESCENT, INITIAL, LOSS, MOMENT, NEXT, POTENTIAL, SUM, Argument
from lyapsym.logic.steps import Step
from lyapsym.logic.theorem import Theorem

_CONSTANTS = {name: name for name in ("a", "q", "eta", "rho_bar", "kappa", "mu", "beta", "A", "B", "M", "b")}
_CONSTANTS |= {"noise": "nu", "drift": "nu", "lift": "lambda", "floor": "omega", "rest": "omega"}
"""The names that a reader gets to see, in the order of factors. The others are written out."""
_OF_THE_POINT = (POTENTIAL, DESCENT, TERM, LOSS, MOMENT, NEXT, SUM)


def beneath(item: Any, seen: set[int] | None = None) -> Iterator[Theorem[Any]]:
    """Each theorem once, after those that it uses."""
    seen = set() if seen is None else seen
    if isinstance(item, Theorem) and id(item) not in seen:
        seen.add(id(item))
        yield from beneath(item.data, seen)
        yield item
    elif isinstance(item, tuple):
        for part in item:
            yield from beneath(part, seen)


class Outline:
    def __init__(self, theorem: Theorem[Any]) -> None:
        self.theorem, self.context, self.method = theorem, theorem.context, theorem.statement.method
        self.setting, self.name = self.context.setting, self.context.problem.result_name
        self.spine = [theorem]
        """From the guarantee down to one step."""
        while self.spine[-1].data and isinstance(self.spine[-1].data[0], Theorem):
            self.spine.append(self.spine[-1].data[0])
        self.step: Any = next((x for x in self.spine if isinstance(x.statement, Step)), None)
        self.run: Any = next((x for x in self.spine if isinstance(x.statement, Run)), None)
        self.step_rule = self.step.rule if self.step else self.run and self.run.rule
        arguments = [part for x in self.spine for part in x.data if isinstance(part, Argument)]
        self.names = {k: v for x in reversed(self.spine) for k, v in getattr(x.statement, "names", {}).items()}
        supports = list(dict.fromkeys(fact for argument in arguments for fact in argument.supports))
        self.lemmas = [fact.statement for fact in supports if self.setting.is_lemma(fact.statement)]
        self.facts: list[Fact] = [fact for fact in supports if not self.setting.is_lemma(fact.statement)]
        given = [*(c for x in arguments for c in x.using), *(c for x in self.lemmas for c in x.hypotheses)]
        self.given = [c for c in dict.fromkeys(conjuncts(*given)) if isinstance(c, Comparison)]
        assumed = (c for argument in arguments for c in argument.conditions if isinstance(c, Comparison))
        self.definitions = {c.left: c.right for c in assumed if c.relation == "==" and c.left in self.names}
        self._formula = printer(self.context)

    def meaning(self, expr: Expr) -> Expr:
        return expr.xreplace(self.names)

    @cached_property
    def level(self) -> Symbol | None:
        """Of the set on which the constants hold. None for the whole domain."""
        if not self.run.statement.step.is_capped:
            return None
        return INITIAL if self.names[CAP] == self.names.get(INITIAL) else CAP

    def label(self, name: Symbol) -> str | None:
        word = name.name.removeprefix("$")
        if word in _CONSTANTS:
            return _CONSTANTS[word] if self.names.get(name) == Symbol(word) else self.name(_CONSTANTS[word])
        gradient = "E[norm(grad(f))^2]" if self.method.is_random else "norm(grad(F))^2"
        if self.step_rule == "high_moments":
            noise = f"{self.name('h')}*E[norm(grad(f) - grad(F))^2]"
            is_fixed = self.setting.is_constant(self.context.objective.variance)
            gradient = f"(norm(grad(F))^2 + {noise})" if is_fixed else f"{self.name('h')}*{gradient}"
        own = {INITIAL: "Phi0", POTENTIAL: "Phi", DESCENT: self.name("D"), LOSS: "F", TERM: "g(F)", MOMENT: gradient}
        return (own | {NEXT: "Phi(w_next)"}).get(name)

    def plain(self, expr: Expr) -> Expr:
        """In the names that have a label, and are not 0."""
        values = {}
        for name in (name for name in symbols_in(expr) if name in self.names or name == FIRST_POWER):
            if name == FIRST_POWER:
                values[name] = RATIO**self.setting.steps
            elif self.names[name] == 0 or (name == CAP and self.level == INITIAL):
                values[name] = INITIAL if name == CAP else S.Zero
            elif self.label(name) is None:
                values[name] = self.plain(self.definitions[name]) if name in self.definitions else self.names[name]
        return expr.xreplace(values)

    def text(self, expr: Expr) -> str:
        """Factors and terms come in the order in which one would write them."""
        order = [*(Symbol(f"${word}") for word in _CONSTANTS), INITIAL, *_OF_THE_POINT]
        terms = sympy.Add.make_args(self.plain(expr))
        ranks = {term: [not term.has(x) for x in (*_OF_THE_POINT, INITIAL)] for term in terms}
        masks = {name: Symbol(f"__{k:02d}") for k, name in enumerate(order)}
        shown = [self._formula(x.xreplace(masks)) for x in sorted(terms, key=lambda x: (ranks[x], len(str(x)), str(x)))]
        joined = " + ".join(shown).replace("+ -", "- ")
        return re.sub(r"\b__(\d\d)\b", lambda found: self.label(order[int(found[1])]) or "", joined)

    def condition(self, condition: Comparison) -> str:
        left, right = self.text(condition.left), self.text(condition.right)
        if left == "0" and condition.relation in ("<", "<="):
            return f"{right} {condition.relation.replace('<', '>')} 0"
        return f"{left} {condition.relation} {right}"

    def value(self, name: Symbol) -> str:
        return self._formula(self.names[name])

    @property
    def bound(self) -> str:
        return self.value(BOUND)

    def values_in(self, text: str) -> list[str]:
        """What the constants that it names stand for."""
        words = set(re.findall(r"\w+", text))
        named = (x for x in self.names if self.label(x) in words and x not in _OF_THE_POINT)
        return [f"`{self.label(x)} = {self.value(x)}`" for x in named if self.label(x) != self.value(x)]

    def defined(self, name: Symbol, with_value: bool = True) -> str:
        """Such as `a = eta/2 = 1/8`. Empty where the name stands for itself."""
        definition = self.text(self.definitions[name]) if name in self.definitions else ""
        is_in_names = definition and any(x.name[0] == "$" for x in symbols_in(self.plain(self.definitions[name])))
        sides = [
            self.label(name),
            *[definition] * bool(is_in_names),
            *[self.value(name)] * (with_value or not is_in_names),
        ]
        return f"`{' = '.join(dict.fromkeys(filter(None, sides)))}`" if len(set(sides)) > 1 else ""


def listed(items: Any) -> str:
    *others, last = [item for item in items if item] or [""]
    return f"{', '.join(others)} and {last}" if others else last
