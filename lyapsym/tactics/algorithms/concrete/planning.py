"""Chooses the form of a library method, and the class that describes a formula."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.language import library
from lyapsym.language.library import Application, Form, Inapplicable
from lyapsym.language.notation import parse_formula
from lyapsym.language.problem import Problem, SpecError, descendants
from lyapsym.language.rewriting import AIMS, defines, filled, fresh, listed, mentions, read
from lyapsym.language.summands import Cut, split
from lyapsym.language.tree import Node, free_names, unparse, walk
from lyapsym.logic.algorithms.concrete.descriptions import minimizer_name
from lyapsym.logic.algorithms.concrete.shapes import Shape
from lyapsym.logic.algorithms.concrete.transfer import Plan, Transfer, aims_in, completed, open_lines
from lyapsym.logic.algorithms.context import MethodContext
from lyapsym.logic.findings import attempt
from lyapsym.tactics.algorithms.concrete.hypotheses import ClassOffers, hypotheses, in_words, normal_text
from lyapsym.tactics.algorithms.concrete.rounding import convenient
from lyapsym.tactics.searched_evidence import SearchedEvidence

_MOST_UNROLLED = 20
Offers = Callable[[str, Cut, dict[str, str]], str | None]


class Planner:
    def __init__(self, problem: Problem, evidence: SearchedEvidence) -> None:
        assert problem.method
        self._problem, self._method, self._evidence = problem, problem.method, evidence
        self._forms = library.forms(self._method.named) if self._method.named else []
        self._base, self._names = Plan(), dict[str, str]()
        self._shape: Shape | None = None
        self._unread = ""
        self._for_minimum: dict[str, str] = {}
        """The fact by which a formula has a minimum, where nothing else shows that."""
        self.reasons: list[str] = []
        """Why each form does not apply."""

    def transfers(self) -> Iterator[Transfer]:
        """The more promising first."""
        offers = self._offers()
        if not self._forms:
            yield from self._made(self._for_own_steps(offers))
        has_operator = any(unknown.kind == "operator" for unknown in self._method.unknowns.values())
        forms = [form for form in self._forms if has_operator or not form.of("operator")]
        forms = [form for form in forms if form.cut != "kinks" or split(self._problem, "kinks")[1]]
        if not (split(self._problem, "kinks")[1] or "lipschitz" in self._problem.text):
            forms = [form for form in forms if "subgrad(f" not in form.text]
        has_both = bool(self._method.constraint and split(self._problem, "prox")[1])
        if any(form.is_for_both for form in forms):
            forms = [form for form in forms if form.cut != "prox" or form.is_for_both == has_both]
        for form in sorted(forms, key=self._rank):
            try:
                yield from self._made(self._for_form(form, offers))
            except Inapplicable as reason:
                self.reasons.append(self._unread if self._unread and "It needs" in str(reason) else str(reason))

    @property
    def about_loss(self) -> Transfer:
        """With no more than what is known of the formula."""
        return Transfer(self._problem, self._base, self._evidence, self._shape)

    def _made(self, plans: Iterator[Plan]) -> Iterator[Transfer]:
        for plan in plans:
            transfer = Transfer(self._problem, plan, self._evidence, self._shape)
            try:
                if transfer.outer and (not plan.bounds or transfer.inner) and not transfer.link:
                    raise Unsupported(transfer.link.reason)
            except (SpecError, Unsupported) as error:
                self.reasons.append(f"{error.message.capitalize()}." if isinstance(error, SpecError) else str(error))
            else:
                yield transfer

    def _offers(self) -> Offers:
        if not self._method.has_formula:
            offers = ClassOffers(self._problem)
            self._names = offers.names
            return offers
        from lyapsym.tactics.algorithms.concrete.offers import GeneralOffers, SumOffers

        lines = open_lines(self._problem)
        added, shift = [lines[x] for x in lines if x == "start"], [lines[x] for x in lines if x == "minimum"]
        problem, self._base = completed(self._problem, added), Plan(added=added)
        try:
            steps = "".join(form.text for form in self._forms) or problem.text
            if "grad(f" in steps and any(random.distribution in ("normal", "uniform") for random in problem.randoms):
                raise Unsupported(
                    "Samples with continuous noise are covered only for a smooth loss with no constraint."
                )
            wants_slopes = "lipschitz" in "".join([problem.text, *(form.text for form in self._forms)])
            with self._evidence.within(1 / 2):
                summed = SumOffers(problem, self._evidence, wants_slopes)
                if added and "other start" in lines and not any(summed.convex.point.entries()):
                    with suppress(Unsupported):  # A run from the minimizer would show nothing.
                        summed = SumOffers(
                            completed(self._problem, [lines["other start"]]), self._evidence, wants_slopes
                        )
                        added = [lines["other start"]]
            self._shape = summed.shape
            self._base = Plan(convex=summed.data, added=added + shift * (summed.convex.least != 0))
            return summed
        except Unsupported as limit:
            reason = str(limit)
        with suppress(Unsupported), self._evidence.within(1 / 3):
            if self._forms or any(declared.shape for declared in problem.variables) or problem.minimum_unknown:
                general = GeneralOffers(self._context(problem), self._evidence)
                modulus = general("F.strongly_convex", "none", {}) if not problem.minimizer else None
                self._for_minimum = {"F.strongly_convex": modulus} if modulus else {}
                if modulus and shift and not attempt(general.general.least, {"F.smooth": "", "F.pl": modulus}):
                    self._base = Plan(added=added + shift)
                    general = GeneralOffers(self._context(completed(problem, shift)), self._evidence)
                return general
        self._unread = reason
        return lambda key, cut, facts: None

    def _context(self, problem: Problem) -> MethodContext:
        return MethodContext(problem, self._evidence, lambda context, task: iter(()))

    def _rank(self, form: Form) -> tuple[bool, bool, int]:
        """A form that bounds what the spec measures, and then one with a linear rate."""
        own = aims_in(self._problem.text)
        bound = form.measures[0][1]
        is_linear = bound and any(node.op == "pow" and "T" in unparse(node.args[1]) for node in walk(bound))
        is_other = bool(own) and self._shown(form, own[0][1], self._minimizer()) is None
        is_later = self._method.named == library.DEFAULT and form.cut != "prox"
        return is_other and bound is not None, is_later, 0 if is_linear else 1 if bound is None else 2

    def _minimizer(self) -> str:
        return hypotheses(read(self._problem.text)).get("minimizer", "v")

    def _shown(self, form: Form, measure: str, minimizer: str) -> Node | None:
        """The form's bound on a measure."""
        variable = self._problem.variables[0].name
        own = normal_text(parse_formula(measure), variable)
        for node, bound in form.measures:
            text = filled(unparse(node), {"w": variable, "v": minimizer} | self._names)
            weaker = {text, f"E[{text}]", text.replace("mean(", "best("), f"E[{text.replace('mean(', 'best(')}]"}
            if own in weaker and bound:
                return bound
            if bound and text in (f"{own}^2", f"{own[:-1]}^2]") and "norm(" in own:
                return Node("call", (bound,), "sqrt")
        return None

    def _for_form(self, form: Form, offers: Offers) -> Iterator[Plan]:
        problem, needs = self._problem, hypotheses(form.statements)
        has_kinks = bool(split(problem, form.cut)[1])
        Application(problem, form, {})
        if not has_kinks:
            needs = {key.replace("S.", "F."): name for key, name in needs.items() if not key.startswith("h.")}
        if not problem.has_objective and "F" in mentions(*form.statements):
            raise Inapplicable("It needs a loss `F`.")
        if "f" in mentions(*form.of("next")) and "f" not in {*problem.functions, *self._method.unknowns}:
            raise Inapplicable("It needs a sample loss `f`.")
        facts: dict[str, str] = {}
        for key in sorted(needs, key=lambda key: "." not in key):
            if key != "minimizer" or not self._method.has_formula:
                if (found := offers(key, form.cut, facts)) is None:
                    raise Inapplicable(f"It needs {in_words(key)}.")
                facts[key] = found
        constants = {needs[key]: text for key, text in facts.items() if needs[key]}
        if self._method.has_formula:
            yield from self._on_formula(form, needs, facts, constants)
        else:
            given = constants | self._names
            bounds = self._bounds(form, given, facts.get("minimizer", "v"), False)
            if self._can_unroll(form, constants):
                yield Plan(form.name, given, dict.fromkeys(bounds, ""), cut=form.cut)
            yield Plan(form.name, given, bounds, cut=form.cut)

    def _can_unroll(self, form: Form, constants: dict[str, str]) -> bool:
        """For one T, the exact worst case beats the library's bound. It needs numbers for the shape of the class."""
        horizon = self._problem.settings.get("T")
        is_short = horizon is not None and horizon.expr.op == "number" and horizon.expr.value <= _MOST_UNROLLED  # type: ignore[operator]
        shape = [constants[name] for name in ("mu", "L") if "mu" in constants and name in constants]
        is_numeric = not any(free_names(parse_formula(self._filled(text))) for text in shape)
        return is_short and is_numeric and "f" not in mentions(*form.statements)

    def _filled(self, text: str) -> str:
        return filled(text, {name: value.text for name, value in self._problem.settings.items()})

    def _on_formula(
        self, form: Form, needs: dict[str, str], facts: dict[str, str], constants: dict[str, str]
    ) -> Iterator[Plan]:
        """The theorem in the constants serves every loss, however ill-conditioned. A search needs their values."""
        constants = convenient(form, constants)
        further = {key: text for key, text in self._for_minimum.items() if key not in facts}
        base = replace(self._base, form=form.name, cut=form.cut)
        local = [x for each in form.of("let", "state", "random", "any") for x in defines(each)]
        names = fresh(constants, self._problem.text, f"param {', '.join([*local, minimizer_name(self._problem)])}")
        bounds = {check: text for check, text in self._bounds(form, names, self._minimizer(), True).items() if text}
        if bounds:
            relations = [unparse(x) for x in listed(form.statements, "assume") if "f" not in {y.value for y in walk(x)}]
            yield replace(
                base,
                given=names,
                bounds=bounds,
                facts={key: names.get(needs[key], "") for key in facts} | further,
                values={names[name]: text for name, text in constants.items()},
                relations=[filled(text, names) for text in relations],
            )
        numbers = {key: constants.get(needs[key], "") for key in facts} | further
        yield replace(base, given=constants, bounds=dict.fromkeys(self._method.aims, ""), facts=numbers)

    def _bounds(self, form: Form, given: dict[str, str], minimizer: str, for_shows: bool) -> dict[str, str]:
        own = aims_in(self._problem.text)
        shown = [self._shown(form, x, minimizer) if for_shows or not stated else None for _, x, stated in own]
        if not any(each.keyword in (*AIMS, "claim") for each in read(self._problem.text)):
            shown = [form.measures[0][1]]
        texts = [filled(filled(unparse(bound), form.settings), given) if bound else "" for bound in shown]
        return dict(zip(self._method.aims, texts, strict=True))

    def _for_own_steps(self, offers: Offers) -> Iterator[Plan]:
        """With every fact that the step may draw on."""
        method, facts = self._method, dict[str, str]()
        nodes = [*descendants(update.expr for update in method.updates.values())]
        cut: Cut = "prox" if any(node.op == "prox" for node in nodes) else "none"
        if cut == "none" and offers("F.smooth", cut, facts) is None and offers("F.lipschitz", cut, facts) is None:
            cut = "kinks"
        smooth, rough = split(self._problem, cut)
        name = "S" if rough else "F"
        wanted = [[f"{name}.smooth", f"{name}.lipschitz"], [f"{name}.strongly_convex", f"{name}.convex", "F.pl"]]
        wanted += (
            [["h.convex"], ["h.lipschitz"] * (cut == "kinks")] if rough else [["F.quadratic"]] * bool(method.states)
        )
        if any(node.value == "f" for node in nodes):
            wanted += [["f.smooth", "variance"], ["f.convex"], ["noise"]]
            is_lipschitz = offers("f.smooth", cut, facts) is None and offers("f.lipschitz", cut, facts) is not None
            wanted, cut = ([["f.lipschitz", "f.smooth"], ["f.convex"]], "none") if is_lipschitz else (wanted, cut)
        for choices in (*wanted, ["distance", "excess"], ["diameter"] * bool(method.constraint)):
            found = ((key, text) for key in choices if (text := offers(key, cut, facts)) is not None)
            facts |= dict([next(found, ("", ""))])
            if wanted[0][0] not in facts and wanted[0][1] not in facts:
                return
        facts.pop("", None)
        plan = replace(self._base, facts=facts, cut=cut)
        bounds = {}
        for check in method.aims:
            with suppress(SpecError, Unsupported):
                if Transfer(self._problem, replace(plan, bounds={check: ""}), self._evidence, self._shape).inner:
                    bounds[check] = ""
        if bounds:
            yield replace(plan, bounds=bounds)
