"""Holds a report to the evaluator: a proof at many points, a refutation at its witness, and a bound on real runs."""

import random
import re
from collections import Counter
from contextlib import suppress
from functools import cached_property

import numpy as np
from flint import arb

from tests.hunt.grammar import promises, runs
from tests.hunt.grammar.evaluator import Evaluator, size_of
from tests.hunt.grammar.outcomes import Undefined, Unsure
from tests.hunt.grammar.points import pinned, points, truth, valued
from tests.hunt.grammar.statements import holds_everywhere, statements
from tests.hunt.grammar.syntax import Spec, parsed

_POINTS, _STARTS, _EFFORT, _ORDERS = 14, 3, 3000, (24, 50)
_INFERRED = ("Phi", "g", "psi", "rho", "chi")
_ON_THE_WHOLE_DOMAIN = ("objective", "minimizer", "class", "claim")
_TIMES = (1 / 64, 1 / 4, 1, 3, 8)


def shown(point):
    values = {name: np.array(value, dtype=float).tolist() for name, value in point.items()}
    return ", ".join(f"{name} = {value}" for name, value in values.items() if value != [0] * 4)


def read(text, tables=None):
    """With the conditions on T set apart, and the implied lines written in."""
    spec = Spec(text, tables)
    for line in [line for line in spec.lines["assume"] if "T" in spec.mentions(line)]:
        spec.lines["assume"].remove(line)
        spec.lines["horizon"].append(line)
    spec.lines["assume"] += spec.lines["set"]
    if spec.unknowns.keys() - spec.lines["operator"]:
        spec.lines["assume"].append(parsed("F == F"))  # There is a member for these constants.
    if spec.lines["constraint"]:
        spec.lines["domain"] += [("==", ("project", name), name) for name in spec.variables]
    return spec


def with_states(evaluator, chooser):
    """At some step of a method, with any values for its states."""
    spec, point = evaluator.spec, evaluator.point
    point |= {"k": arb(chooser.choice((0, 0, 1, 2, 5))), "t": arb(chooser.choice(_TIMES))}
    point |= {"z": arb(chooser.choice((0, *_TIMES))), "T": point["k"] + chooser.choice((1, 1, 4))}
    with suppress(Undefined, Unsure):
        for name, value in runs.first_scope(evaluator).items():
            if name in spec.states:
                entries = [arb(chooser.choice((0, 0, 1, -1, 0.5))) for _ in range(np.size(value))]
                point[name] = value + np.array(entries).reshape(np.shape(value))[()]
    return evaluator


class Judgement:
    """`faults` are the wrong answers. `tally` counts what was judged, and `skipped` what was out of reach."""

    def __init__(self, text, report, tables=None, anchor=None):
        self.faults, self.tally, self.skipped = [], Counter(), Counter()
        self._random, self._anchor, self._report = random.Random(0), anchor or {}, report
        is_named = re.search("^method ", text, re.M) or ("next" in report["setting"] and "\nnext " not in text)
        self._text, self._tables = report["completed_spec"] or text if is_named else text, tables
        self._spec = self._completed(self._text)
        self._statements = statements(self._spec)
        for check in report["checks"]:
            if check["verdict"] in ("proved", "refuted"):
                is_proved = check["verdict"] == "proved"
                outcome = (
                    self._proof(check["id"], check) if is_proved else self._refutation(check["id"], check["witness"])
                )
                self._note("proofs" if is_proved else "witnesses", f"{check['id']} is {check['verdict']}", outcome)
        for guarantee in report["guarantees"]:
            subject = f"{guarantee['algorithm']} ({guarantee['theorem']}) has the bound {guarantee['bound']}"
            self._note(f"{guarantee['algorithm']} guarantees", subject, self._guarantee(guarantee))
        self._note("formulas", "a formula is printed", self._printed())

    def _note(self, kind, subject, outcome):
        (self.skipped if outcome is None else self.tally)[kind] += 1
        self.faults += [f"{subject}, but {outcome}"] * bool(outcome)

    def _completed(self, text):
        """With what the checker says that it found."""
        spec, report = read(text, self._tables), self._report
        if "unknown" in report["setting"].get("minimum", ()) and not spec.lines["function"]:
            spec.lines["minimum"] = ["unknown"]
        for name, function in report["functions"].items():
            if name in _INFERRED and name not in spec.functions and not spec.updates:
                body = parsed(function["formula"])
                if name == "Phi" and function["origin"] == "derived" and "flow" not in spec.mentions("R"):
                    body = "integral", body, ("g", ("R", *spec.formals("R"), "t"))
                spec.functions[name] = tuple(re.findall(r"\w+", function["head"])[1:]), body
        return spec

    def _conditions(self, name):
        lines = self._spec.lines
        found = () if name.startswith(_ON_THE_WHOLE_DOMAIN) else map(parsed, self._report["found_domain"])
        if name == "minimizer" or holds_everywhere(name):
            return lines["assume"]
        return [*lines["assume"], *lines["domain"], *found]

    @cached_property
    def _points(self):
        found = points(self._spec, self._random, self._anchor, self._spec.lines["assume"], _POINTS // 2)
        inside = points(self._spec, self._random, self._anchor, self._conditions("claim"), _POINTS)
        return [with_states(each, self._random) for each in inside + found * bool(self._spec.lines["domain"])]

    def _within(self, name):
        lines = self._spec.lines
        is_of_a_step = self._spec.updates and name.startswith("claim")
        conditions = "and", *self._conditions(name), *(lines["invariant"] + lines["horizon"]) * bool(is_of_a_step)
        for evaluator in self._points:
            evaluator.effort = _EFFORT
            if evaluator.point.keys() >= self._spec.states.keys() and truth(evaluator, conditions) is True:
                yield evaluator

    @cached_property
    def _trials(self):
        spec, domain = self._spec, self._conditions("region")
        starts = points(spec, self._random, self._anchor, [*spec.lines["start"], *domain], _STARTS)
        inside = "and", *domain[len(spec.lines["assume"]) :]
        return [promises.Trial(start, inside, self._random) for start in starts]

    def _truth(self, evaluator, statement, wanted):
        """With continuous noise, an answer that would be a fault must stand under two finer quadratures."""
        outcome = truth(evaluator, statement)
        if outcome is wanted or outcome is None or not evaluator.has_continuous_noise(self._spec.mentions(statement)):
            return outcome
        gaps = []
        for order in _ORDERS:
            finer = Evaluator(self._spec, evaluator.point, order)
            finer.effort = 40 * _EFFORT
            if (again := truth(finer, statement)) != outcome:
                return again if again is wanted else None
            gaps.append(float(finer.gap or 0))
        error = abs(gaps[0] - gaps[1]) + 0.002 * finer.has_branched
        return outcome if outcome == "undefined" or error <= abs(gaps[1]) / 20 else None

    def _proof(self, name, check):
        if name in ("step", "region", "method") or name.startswith(("invariant", "show")):
            return self._of_runs(name, check)
        outcome, work = None, 0
        for evaluator in self._within(name):
            is_idle = (
                name.startswith(("potential", "admissible", "rate")) and truth(evaluator, parsed("F == F")) is not True
            )
            for statement in () if is_idle else self._statements.get(name, ()):
                # A bound on the Hessian speaks only of the points where there is one.
                is_open = "hess" in self._spec.mentions(statement) and (self._spec.unknowns or "claim" not in name)
                found = self._truth(evaluator, statement, True)
                if found is False or (found == "undefined" and not is_open):
                    return f"it is {found} at {shown(evaluator.point)}"
                outcome = "" if found else outcome
            if (work := work + _EFFORT - evaluator.effort) > 2 * _EFFORT:
                break
        if name == "rate.bound" and "flow" not in self._spec.mentions("R"):
            rate = "R", *self._spec.formals("R"), "t"
            return self._kept(promises.Promise("flow", "last", "F", "while inside", rate)) or outcome
        return self._integral() or outcome if name == "potential" else outcome

    def _integral(self):
        """By the trapezoid rule in log t."""
        if self._report["functions"].get("Phi", {}).get("origin") == "derived":
            integrand = "g", ("R", *self._spec.formals("R"), "t")
            for evaluator in list(self._within("potential"))[:2]:
                with suppress(Undefined, Unsure):
                    times = [arb(k / 3).exp() for k in range(-45, 75)]
                    slices = [float(t * evaluator(integrand, evaluator.point | {"t": t})) / 3 for t in times]
                    value, total = float(evaluator("Phi")), sum(slices)
                    if (
                        evaluator("F") > 0
                        and max(slices[0], slices[-1]) < total / 1e4
                        and abs(value - total) > total / 5
                    ):
                        return f"Phi is {value:.6g}, and the integral {total:.6g}, at {shown(evaluator.point)}"
        return None

    def _kept(self, promise):
        outcome = None
        for trial in self._trials[: 1 if promise.algorithm == "flow" else None]:
            if found := trial.failure(promise):
                return f"{found}, from {shown(trial.start.point)}"
            outcome = outcome if found is None else ""
        return outcome

    def _guarantee(self, guarantee):
        if guarantee["algorithm"] == "sgd" and "f" not in self._spec.functions:
            return None
        minimum = guarantee.get("minimum")
        for evaluator in self._within("region") if minimum and minimum["is_global"] else ():
            if truth(evaluator, ("<", "F", parsed(minimum["low"])), evaluator.point | {"is raw": True}) is True:
                return f"F is below its minimum at {shown(evaluator.point)}"
        return self._kept(promises.of_guarantee(guarantee))

    def _of_runs(self, name, check):
        spec, report = self._spec, self._report
        if name == "step":
            wanted = {"gd", *["sgd"] * ("f" in spec.functions)} - {each["algorithm"] for each in report["guarantees"]}
            return f"no guarantee covers {min(wanted)}" if wanted else ""
        if name.startswith("show"):
            return self._kept(promises.of_show(*spec.lines["show"][int(name[5:]) - 1][1:]))
        if name == "region":
            conditions = re.findall("`(.*?)`", check["reason"]) if check["reason"].startswith("It holds if") else ()
            zero = parsed("0")
            return self._leaves_at_once(conditions) or self._kept(
                promises.Promise("flow", "last", zero, "always", zero, conditions=tuple(map(parsed, conditions)))
            )
        condition = spec.lines["invariant"][int(name[10:]) - 1] if name != "method" else ("and", *spec.lines["domain"])
        outcome = None
        for trial in self._trials if not spec.lines["tune"] else ():
            if found := trial.breach(condition, must_be_defined=name == "method"):
                return f"{found}, from {shown(trial.start.point)}"
            outcome = outcome if found is None else ""
        return outcome

    def _leaves_at_once(self, conditions):
        lines = self._spec.lines
        if lines["start"] and not conditions:
            for start in points(self._spec, self._random, self._anchor, lines["start"] + lines["assume"], 2 * _STARTS):
                if truth(start, ("and", *self._conditions("region"))) is False:
                    return f"the start {shown(start.point)} is outside the domain"
        return None

    def _at_witness(self, witness):
        """None if it rests on an unknown that it does not name."""
        spec = self._spec
        if witness["member"] and not spec.lines["function"] and "f" not in spec.unknowns:
            spec = self._completed(self._text)
            spec.functions["F"] = tuple(spec.variables), parsed(witness["member"])
            spec.unknowns.pop("F", None)
        if spec.unknowns or spec.choices or spec.lines["constraint"]:
            return None
        values = valued(spec, {name: text for name, text in witness["values"].items() if name not in spec.noises})
        values |= {name: Evaluator(spec, {})(value) for _, name, value in spec.lines["set"]}
        named = [(name, kind) for name, kind in (spec.params | spec.variables).items() if name not in values]
        evaluator = Evaluator(spec, {size: arb(2) for size in spec.sizes} | values)
        self._is_whole = not named
        evaluator.point |= {name: np.full(evaluator.shape_of(kind), arb(1))[()] for name, kind in named}
        evaluator.point = {"t": arb(1), "z": arb(1)} | evaluator.point
        evaluator.effort = 5 * _EFFORT
        return evaluator

    def _refutation(self, name, witness):
        with suppress(Undefined, Unsure):
            if not witness or not (evaluator := self._at_witness(witness)):
                return None
            if name.startswith("show"):
                return self._broken_show(name, evaluator)
            if name == "step":
                return self._failed_step(evaluator)
            if name not in self._statements or "it would need" not in witness["failure"] or not self._is_whole:
                return None
            is_about_a_point = not (
                name.startswith("class") or name == "g" or re.match("`(psi|rho|chi)", witness["failure"])
            )
            given = truth(evaluator, ("and", *self._conditions(name if is_about_a_point else "minimizer")))
            found = [self._truth(evaluator, statement, False) for statement in self._statements[name]]
            if given in (False, "undefined"):
                return f"{shown(evaluator.point)} is not allowed"
            if False in found or "undefined" in found:
                return ""
            is_sure = given and None not in found and not name.startswith(("rate", "class"))
            if "smoothness" in witness["failure"] and evaluator.has_continuous_noise(self._spec.noises):
                return None  # A quadrature does not reach the ends of the noise, where a mean may have a kink.
            if is_sure and (name.startswith("claim") or _is_about_the_statement(name, witness["failure"])):
                return f"it holds at {shown(evaluator.point)}: {witness['failure']}"
        return None

    def _broken_show(self, name, evaluator):
        spec = evaluator.spec
        given = "and", *self._conditions(name), *spec.lines["start"], *spec.lines["horizon"]
        if runs.breaks(evaluator, given, dict.fromkeys(spec.states, arb(0)) | evaluator.point, 1e-5):
            return f"{shown(evaluator.point)} is not allowed"
        evaluator.point = pinned(spec, evaluator.point, spec.lines["start"])  # An irrational start is printed rounded.
        promise = promises.of_show(*spec.lines["show"][int(name[5:]) - 1][1:])
        steps, wanted = round(float(evaluator.point["T"])), spec.mentions(("next", "k"))
        if spec.is_timed or spec.lines["minimum"] or evaluator.has_continuous_noise(spec.noises):
            return None
        if not (paths := runs.every_path(evaluator, runs.own_step(evaluator), wanted, 1, steps)):
            return None
        values = [(path.weight, runs.measured(evaluator, promise.kind, promise.quantity, path)) for path in paths]
        value = sum(w * x for w, x in values) if promise.mode == "expectation" else max(x for _, x in values)
        bound = float(evaluator(promise.bound))
        return f"the run has {value:.9g} < {bound:.9g}" * (value < bound - 1e-9 * abs(bound) - 1e-14)

    def _failed_step(self, evaluator):
        spec = evaluator.spec
        if truth(evaluator, ("and", *self._conditions("claim"), *spec.lines["start"])) is False:
            return f"{shown(evaluator.point)} is no start"
        move = runs.descent(evaluator, evaluator(spec.lines["step"][0]), "F")
        scopes = runs.one_path(evaluator, move, set(), 1, 12, self._random).scopes
        stays = all(truth(evaluator, ("and", *spec.lines["domain"]), scope) is True for scope in scopes)
        is_over = not spec.lines["domain"] and size_of(evaluator(("grad", "F"), scopes[-1])) < 1e-9
        return f"GD converges from {shown(evaluator.point)}" * (stays and is_over)

    def _printed(self):
        """The report's F and gradients are those of the spec."""
        outcome = None
        for name, node in (("F", "F"), ("grad_F", ("grad", "F")), ("grad_Phi", ("grad", "Phi"))):
            if name in self._report["functions"] and self._verdict("potential" if "Phi" in name else "objective"):
                printed = parsed(self._report["functions"][name]["formula"])
                for evaluator in list(self._within("region"))[:2]:
                    if self._report["functions"][name]["origin"] == "declared":
                        evaluator = Evaluator(self._spec, evaluator.point | {"is raw": True})
                    found = (
                        self._truth(evaluator, ("==", printed, node), True)
                        if truth(evaluator, parsed("F != 0"))
                        else None
                    )
                    if found is False:
                        return f"{name} is not {self._report['functions'][name]['formula']} at {shown(evaluator.point)}"
                    outcome = "" if found else outcome
        return outcome

    def _verdict(self, name):
        return any(check["id"] == name and check["verdict"] == "proved" for check in self._report["checks"])


def _is_about_the_statement(name, failure):
    """And not about one of its side conditions, such as continuity."""
    marks = {"A1": "psi(F)", "A2": "rho(Phi)", "A3": "chi(F)", "admissible": "g(F)", "objective": "`F >= 0`"}
    return (marks | {"potential": "`Phi >= 0`", "minimizer": "F"}).get(name, "no mark") in failure
