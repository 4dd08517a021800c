"""What a check finds, as plain data.

Prose fields are English in which anything between backticks is a formula or condition in the spec language's
syntax. `Report.title` and `Report.source` are the user's own text, and are never interpreted.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

from lyapsym.language.problem import DataFile
from lyapsym.logic.method import METHODS, WRITTEN, Algorithm, Method
from lyapsym.report.scope import Scope

Verdict = Literal["proved", "refuted", "unknown", "assumed"]
Origin = Literal["declared", "derived", "found"]
Measure = Literal["mean_g", "last_g", "last_F", "last_local", "best_grad"]
Mode = Literal["always", "expectation", "probability"]
Order = Literal["linear", "1/T^2", "1/T", "1/sqrt(T)", "log(T)/T", "power", "floor"]
Format = Literal["text", "json", "markdown", "latex", "html"]

OUT_OF_TIME = "Time ran out before this was decided."
"""The reason of a check that a partial report has not reached."""


def sentence(text: str) -> str:
    """Prose with a capital and a full stop."""
    text = text.strip()
    initial = text[:1] if text.startswith("z3") or not text[:1].isascii() else text[:1].upper()
    return initial + text[1:] + ("" if not text or text.endswith((".", "?", "!")) else ".")


class Formula(str):
    """An exact formula or condition in the spec language."""

    scope = Scope()

    @property
    def sympy(self) -> Any:
        from lyapsym.report.to_sympy import convert

        return convert(self, self.scope)

    def __float__(self) -> float:
        return self.at()

    def at(self, **values: Any) -> float:
        """Its value, given one for each name in it, as in `bound.at(T=100)`."""
        from lyapsym.report.numbers import value_at

        return float(value_at(self, values))


@dataclass(frozen=True)
class Witness:
    values: dict[str, Formula]
    """Vars, params and sizes by the user's names, and `t` or `z` where the statement has them."""
    failure: str = ""
    """Prose: what fails there, with the values of both sides."""
    member: Formula | None = None
    """For an F known only by its class: the member of the class that is the counterexample."""


@dataclass(frozen=True)
class Step:
    """One statement on which a check rests."""

    statement: str
    method: str
    certified: bool
    identity: str = ""
    """A certificate short enough to check by hand, as prose."""


@dataclass(frozen=True)
class Repair:
    line: str
    """A statement to paste into the spec, which is proved."""
    gives: str = ""


@dataclass(frozen=True)
class Check:
    id: str
    verdict: Verdict
    statement: str
    """Prose: what is checked, in a few words."""
    reason: str = ""
    """Prose: how it was proved, what is wrong, or what was tried."""
    certified: bool = False
    """Every step passed the kernel. A proved check that is not certified trusts z3."""
    witness: Witness | None = None
    facts: tuple[str, ...] = ()
    """Prose: the class facts and matrix inequalities that the proof drew on."""
    steps: tuple[Step, ...] = ()
    advice: str = ""
    """Prose: what to try after a failure."""
    repair: Repair | None = None
    meaning: str = ""
    """Prose: what a refutation does and does not say."""


@dataclass(frozen=True)
class Function:
    head: str
    """As on the left of its definition: `Phi(x, y)`, `grad(Phi)`, `psi(z)`."""
    formula: Formula
    """Self-contained: it names no `let` and no other function, except for F, f and R, which are as written."""
    origin: Origin
    brief: Formula | None = None
    """The same in the user's own abbreviations, where that is shorter."""


@dataclass(frozen=True)
class Target:
    """What it takes for a guarantee to bring F down to `accuracy`."""

    accuracy: Formula
    steps: int
    step: Formula | None
    samples: int | None = None
    chance: Formula | None = None
    """The delta that was taken, for a guarantee with a probability."""
    epochs: float | None = None
    """The samples over the rows of the data file."""


@dataclass(frozen=True)
class Enclosure:
    """Of the value from which a guarantee measures F: its infimum if `is_global`, and otherwise a local minimum."""

    low: Formula
    high: Formula
    is_global: bool
    point: dict[str, Formula] = field(default_factory=dict)
    distance: Formula | None = None
    """A minimiser lies this near to `point`, which gives each var a value. An infimum need not have one."""
    is_isolated: bool = True
    """If not, it is one of a connected set of minimisers."""


@dataclass(frozen=True)
class Equation:
    """A formula on a line of its own. Prose may cite its label, in brackets."""

    formula: str
    label: str = ""


Passage = tuple[str | Equation, ...]
"""Paragraphs of prose, and displayed formulas. `[[title]]` in prose becomes the number of the lemma of that title."""


@dataclass(frozen=True)
class Section:
    """Part of a derivation. With a proof it is a numbered lemma. One that several guarantees share is printed once."""

    title: str
    body: Passage
    proof: Passage = ()


@dataclass(frozen=True)
class Short:
    """A guarantee as people read it: the same step, numbers rounded to the safe side, and long constants named."""

    step: Formula | None
    bound: Formula
    conditions: tuple[Formula, ...] = ()
    constants: dict[str, Formula] = field(default_factory=dict)
    sizes: dict[str, str] = field(default_factory=dict)
    """Of those constants, up to a factor."""


@dataclass(frozen=True)
class General:
    """Beside a method's bound for one T: a certified one for every T that meets the conditions."""

    bound: Formula
    conditions: tuple[Formula, ...]
    value: Formula
    """At that one T, rounded up."""


@dataclass(frozen=True)
class Guarantee:
    algorithm: Algorithm
    step: Formula | None
    measure: Measure | Literal["last", "mean", "best"]
    mode: Mode
    bound: Formula
    order: Order | None = None
    """A label for the bound. What `verify` returns is the bare statement, without this, a name or a proof."""
    theorem: str = ""
    """Such as "GD descent"."""
    rests_on: tuple[str, ...] = ()
    """Check ids."""
    conditions: tuple[Formula, ...] = ()
    floor: Formula | None = None
    constants: dict[str, Formula] = field(default_factory=dict)
    """Phi0, rho_bar, kappa, mu, A, B and so on, as the proof names them."""
    proof: tuple[str, ...] = ()
    """Prose: the argument from the checks to the bound, a sentence or two an item."""
    best: bool = False
    """The one to show first for its algorithm."""
    target: Target | None = None
    certified: bool = False
    """Every goal beneath it passed the kernel. Otherwise it trusts z3."""
    check: str = ""
    """For a method spec: the `show` or `measure` that it answers, the formula that it bounds, and what was tuned."""
    quantity: Formula | None = None
    tuned: dict[str, Formula] = field(default_factory=dict)
    attained: Witness | None = None
    """For a bound at one T: a real run that comes within 1% of it."""
    general: General | None = None
    short: Short | None = None
    usual: Target | None = None
    """Where no target was asked for: the count for a usual one."""
    corollary: str = ""
    """Prose: how the work grows with the accuracy, delta, the sizes and the params."""
    derivation: tuple[Section, ...] = ()
    """What the proof draws on, and last the proof itself. It is empty unless it was asked for."""
    minimum: Enclosure | None = None

    def steps_for(self, accuracy: Any, **values: Any) -> int:
        """The fewest steps at which the bound is at most `accuracy`. `values` fix delta and the params in it."""
        from lyapsym.report.numbers import steps_for

        return steps_for(self, accuracy, values)

    @property
    def method(self) -> Method:
        return METHODS.get(self.algorithm, WRITTEN)


@dataclass(frozen=True)
class Report:
    source: str
    title: str = ""
    setting: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The spec's statements by keyword (var, param, random, let, assume, class, minimizer, minimum, domain, start,
    step, batch, set), each in spec syntax and without its keyword."""
    found_domain: tuple[Formula, ...] = ()
    """Conditions by which the search narrowed the domain."""
    functions: dict[str, Function] = field(default_factory=dict)
    """Those known of F, f, R, grad_F, Phi, grad_Phi, g, psi, rho and chi, in that order."""
    checks: tuple[Check, ...] = ()
    guarantees: tuple[Guarantee, ...] = ()
    notes: tuple[str, ...] = ()
    """Prose: the geometry that a rate amounts to, why an algorithm has no guarantee, and the like."""
    steps_name: str = "T"
    delta_name: str = "delta"
    completed_spec: str = ""
    """The spec with everything that was found written in."""
    certificate: dict[str, Any] | None = None
    """The evidence, ready for JSON, where it was asked for."""
    asides: tuple[str, ...] = ()
    """Prose: notes that only a full report has room for."""
    fault: str = ""
    """The internal error that cut the analysis short, as plain text."""
    data: tuple[DataFile, ...] = ()
    """Which column of each data file went to which name."""

    @property
    def verdict(self) -> Verdict:
        verdicts = {check.verdict for check in self.checks}
        return "refuted" if "refuted" in verdicts else "unknown" if "unknown" in verdicts else "proved"

    @property
    def is_local(self) -> bool:
        """Whether its guarantees know no infimum."""
        return bool(self.guarantees) and all(found.measure in ("last_local", "best_grad") for found in self.guarantees)

    @property
    def level_reading(self) -> str:
        """A bound on the gradient cannot measure the start from a minimum that is not known, and says so."""
        return ", for the loss as it is written" * (self.setting.get("minimum") == ("unknown",))

    def check(self, name: str) -> Check:
        """The check with this id. Raises KeyError if there is none."""
        return {check.id: check for check in self.checks}[name]

    def best(self, algorithm: Algorithm) -> Guarantee | None:
        found = [guarantee for guarantee in self.guarantees if guarantee.algorithm == algorithm]
        return max(found, key=lambda guarantee: guarantee.best, default=None)
