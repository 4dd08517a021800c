"""A spec as it is being written: its names, its conditions, and constants that are fitted to its values."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction

from tests.hunt.grammar import tables
from tests.hunt.grammar.evaluator import Evaluator
from tests.hunt.grammar.formulas import Formulas, Place
from tests.hunt.grammar.judge import read, with_states
from tests.hunt.grammar.outcomes import Undefined, Unsure
from tests.hunt.grammar.points import NUMBERS, any_value, points, truth, valued
from tests.hunt.grammar.syntax import parsed, tidied

_DATA_FILE = "data.csv"
_PASTED = (
    *(("<=", "≤"), (">=", "≥"), ("!=", "≠"), (r"\^2(?![\w.^])", "²"), (r"\*", "·"), (r"\^", "**"), (" - ", " − ")),
    *((r"\blog\(", "ln("), (r"grad\(F\)", "∇F"), ("Phi", "Φ"), (r"\bpi\b", "π"), (r"abs\((\w)\)", r"|\1|")),
    *((r"norm\((\w)\)", r"‖\1‖"), (r"dot\((\w), (\w)\)", r"⟨\1, \2⟩"), (r"transpose\((\w)\)", r"\1.T")),
    (r"(?<=[ (])(\d+)\*(?=[xyab]\b)", r"\1"),
)


@dataclass
class Case:
    kind: str
    text: str
    """As the judge reads it."""
    typed: str = ""
    """As the checker gets it: perhaps in pasted notation."""
    anchor: dict = field(default_factory=dict)
    tables: dict = field(default_factory=dict)
    files: dict = field(default_factory=dict)
    refusal: str = ""
    """Whether it "must" be refused as bad input, or "may" be."""


class Draft(Formulas):
    def __init__(self, seed):
        super().__init__(seed)
        self.lines, self.params, self.known, self.refusal, self._tables, self._files = [], {}, (), "", {}, {}

    def add(self, head, *formulas):
        self.lines.append(f"{head} {', '.join(map(tidied, formulas))}".strip())

    def define(self, name, formals, body):
        self.add(f"{name}({', '.join(formals)}) =" if formals else f"{name} =", body)
        self.known = tuple(dict.fromkeys([*self.known, *["F"] * (name == "f"), name.split()[-1]]))

    def case(self, kind):
        if self.chance(0.2):
            self.lines.sort(key=lambda line: 0 if line.startswith("var") else self.random.random() - 0.3)
        typed = "\n".join(self.lines)
        for pattern, pasted in self.random.sample(_PASTED, 5) if self.chance(0.15) else ():
            typed = re.sub(pattern, pasted, typed) if "**" not in typed and "method" not in typed else typed
        return Case(
            kind, "\n".join(self.lines) + "\n", typed + "\n", self.anchor, self._tables, self._files, self.refusal
        )

    @property
    def everywhere(self):
        return Place(self.variables | self.params, self.known)

    @property
    def closed(self):
        """With no vars. The spec's functions are still there to be applied, unless an argument cannot be written."""
        can_apply = self.size.isdigit() or "v" in self.params or {*self.variables.values()} == {"real"}
        return Place(self.params, tuple(name for name in self.known if name not in ("r", "h") and can_apply))

    def declare(self, variables, params):
        self.variables, self.params = variables, params
        self.size = "2" if {*(variables | params).values()} == {"real"} else self.pick("2", "d")
        size = 2 if self.size.isdigit() else self.pick(1, 2, 2)
        self.anchor = {} if self.size.isdigit() else {"d": str(size)}
        for keyword, names in (("var", variables), ("param", params)):
            for name, kind in names.items():
                self.anchor[name] = any_value(self.random, kind, size)
                self.add(f"{keyword} {name}{self.typed(kind)}")

    def typed(self, kind):
        return "" if kind == "real" else f" : {kind}({', '.join([self.size] * (2 if kind == 'matrix' else 1))})"

    def some_params(self):
        chances = {"a": ("real", 0.55), "b": ("real", 0.12), "v": ("vector", 0.1), "A": ("matrix", 0.05)}
        chances["S"] = "symmetric", 0.06
        return {name: kind for name, (kind, chance) in chances.items() if self.chance(chance)}

    def law(self):
        low, high = sorted(self.random.sample(sorted(set(NUMBERS)), 2), key=Fraction)
        return self.pick(
            *["choice(-1, 1)"] * 3,
            *[f"choice({low}, {high})"] * 2,
            f"choice({low}, {high}, {self.pick(*NUMBERS)})",
            *["normal"] * 3,
            self.pick("uniform(-1, 1)", f"uniform({low}, {high})"),
        )

    def draw(self, count):
        for name in ("e", "s")[:count]:
            kind = "vector" if name == "s" and "w" in self.variables and self.chance(0.5) else "real"
            self.noises[name] = kind
            self.add(f"random {name}{self.typed(kind)} ~", self.law())

    def draw_rows(self):
        has_vector = self.size.isdigit() and self.chance(0.25)
        self.noises = {"e": "real", "s": "vector" if has_vector else "real"}
        rows, self._files[_DATA_FILE], self.refusal = tables.table(
            self.random, ["e", *(["s1", "s2"] if has_vector else "s")]
        )
        self._tables[_DATA_FILE] = rows
        self.add(f'random e{" : real" * has_vector}, s{" : vector(2)" * has_vector} ~ rows("{_DATA_FILE}")')

    def abbreviate(self):
        if self.chance(0.15):
            self.define("let r", (), self.real(self.everywhere, 2))
        if self.chance(0.15):
            formal = self.pick("u", "u", *(name for name, kind in self.everywhere.names.items() if kind == "real"))
            self.define("let h", (formal,), self.real(self.everywhere.plus(**{formal: "real"}), 2))

    def restrict(self, keyword, names, pinned, signed, free_form=0.12):
        """A name is free, keeps its side of 0, stays near the anchor, or is held there."""
        for name, kind in names.items():
            value = self.anchor[name]
            if (kind == "real" or self.size.isdigit()) and self.chance(pinned):
                self.lines.append(
                    f"{self.pick(keyword, keyword, 'set' if keyword == 'assume' else keyword)} {name} = {value}"
                )
            elif kind == "real" and self.chance(signed):
                sign = (
                    self.pick(">=", ">") if Fraction(value) > 0 else self.pick("<=", "<") if Fraction(value) else ">="
                )
                near = f"{Fraction(value) - 1} {self.pick('<', '<=')} {name} <= {Fraction(value) + self.pick(1, 3)}"
                self.add(keyword, self.pick(f"{name} {sign} 0", f"{name} {sign} 0", near))
            elif kind == "symmetric" and self.chance(signed):
                self.anchor[name] = "[[2]]" if self.anchor.get("d") == "1" else "[[2, 1], [1, 2]]"
                self.add(keyword, self.pick(f"{name} > 0", f"{name} >= 0", f"{name} >= I({self.size})"))
        if names and self.chance(free_form):
            self.require(keyword, Place(self.params) if keyword == "assume" else self.everywhere)

    def require(self, keyword, place):
        """Some condition that the anchor meets. One that the judge cannot evaluate may be one that is not allowed."""
        condition = self.condition(place, 2)
        found = truth(self.at_anchor(), parsed(condition))
        if found is True or (found is None and self.refusal):
            self.add(keyword, condition)

    def spec(self):
        return read("\n".join(self.lines), self._tables)

    def at_anchor(self):
        spec = self.spec()
        return Evaluator(spec, valued(spec, self.anchor) | {"tastes": valued(spec, {"": "[1, 0, 1, 1]"})[""]})

    def value(self, text):
        with suppress(Undefined, Unsure):
            if abs(value := float(self.at_anchor()(parsed(text)))) < 1e6:
                return value
        return None

    def samples(self, count, *keywords):
        spec = self.spec()
        conditions = [line for keyword in ("assume", "domain", *keywords) for line in spec.lines[keyword]]
        return [with_states(each, self.random) for each in points(spec, self.random, self.anchor, conditions, count)]

    def ratios(self, top, bottom, count=5):
        found = []
        for evaluator in self.samples(count):
            evaluator.effort = 500
            with suppress(Undefined, Unsure):
                if (below := float(evaluator(parsed(bottom)))) > 1e-9:
                    found.append(float(evaluator(parsed(top))) / below)
        return [ratio for ratio in found if abs(ratio) < 1e6] or [1]

    def near(self, value, side=1):
        """A short number that is the value, is just beyond it on this side, is well beyond it, or just falls short."""
        margin = self.pick(0, 0, 0.02, 0.02, 0.5, 2, -0.02, 0.1 if self.is_tame else -0.4) * side
        value = value * (1 + abs(margin)) ** (1 if margin * value > 0 else -1)
        return f"({Fraction(value).limit_denominator(400)})"

    def constant(self, value, side=1, chance=0.2):
        """Near the value at the anchor, and perhaps written with a formula that has no vars."""
        if self.chance(chance):
            place = (
                self.closed._replace(names={})
                if self.is_tame and {*self.variables.values()} == {"real"}
                else self.closed
            )
            applies = "F" in place.functions and self.chance(0.5)
            formula = self.of_function(place, 1) if applies else self.real(place, self.pick(0, 1, 1, 2))
            if (scale := self.value(formula)) and abs(scale) > 1e-2:
                return f"({self.near(value / scale, side if scale > 0 else -side)}*{formula})"
        return self.near(value, side)

    def claim(self, place=None, formula=None):
        """It is about tight, at the anchor or over some points. Where the formula is undefined, it claims a value."""
        formula = formula or self.real(place or self.everywhere, self.pick(1, 2, 2, 3))
        if (value := self.value(formula)) is None:
            self.add("claim", self.pick(f"{formula}^2 >= 0", f"{formula} == 0", f"{formula} == {formula}"))
            return
        side = self.pick(1, -1)
        if self.chance(0.5):
            value = side * max(side * ratio for ratio in [value, *self.ratios(formula, "1", 4)])
        bound = Fraction(value).limit_denominator(200) + side * self.pick(0, 1, 1, 100, -1) * Fraction(1, 200)
        self.add("claim", f"{formula} {self.pick(*(('<=', '<=', '<') if side > 0 else ('>=', '>=', '>')))} {bound}")
