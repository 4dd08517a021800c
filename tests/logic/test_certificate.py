import copy
import json
import random
import time
from pathlib import Path

import pytest
import sympy
from flint import fmpq

import lyapsym
from lyapsym.analysis import verification
from lyapsym.analysis.certifying import Storing
from lyapsym.analysis.derivation_writer import DerivationWriter
from lyapsym.calculus.conditions import at_most, below
from lyapsym.calculus.scalars import TIME
from lyapsym.kernel import work
from lyapsym.kernel.checker import RULES
from lyapsym.kernel.goal import Proof, Unknown
from lyapsym.kernel.serialise import digest, to_data
from lyapsym.kernel.terms import ONE, Term, num
from lyapsym.language.reader import parse_problem, read_problem
from lyapsym.language.statements import fingerprint
from lyapsym.logic.certificate_form import require_form
from lyapsym.logic.context import Context
from lyapsym.logic.facts import suggestion
from lyapsym.logic.false_rates import RateRefutations
from lyapsym.logic.stored_evidence import StoredEvidence
from lyapsym.prove.prover import Prover
from lyapsym.tactics.searched_evidence import SearchedEvidence
from tests.kernel.excessive import PROOFS, X, doubling, nested
from tests.kernel.goals import goal, term

RELEASED = sorted((Path(__file__).parents[1] / "certificates").glob("*.lyp"))
TRUE = "var x, y\nF(x, y) = (x^2 - 1)^2 + y^2\ndomain x > 1/2\nPhi(x, y) = F\ng(z) = 4*z\nstart x = 1, y = 1/2\n"
FALSE = TRUE.replace("4*z", "4.001*z")


@pytest.fixture(scope="module")
def evidence():
    return lyapsym.check_text(TRUE, certify=True).certificate


@pytest.fixture
def verify(tmp_path):
    def run(text, certificate):
        (tmp_path / "spec.lyp").write_text(text)
        (tmp_path / "evidence.json").write_text(json.dumps(certificate))
        report = lyapsym.verify(tmp_path / "spec.lyp", tmp_path / "evidence.json")
        assert not report.fault
        return report

    return run


@pytest.mark.parametrize("spec", RELEASED, ids=lambda path: path.stem)
def test_released_certificates_still_verify(spec):
    report, stored = lyapsym.verify(spec, spec.with_suffix(".json")), json.loads(spec.with_suffix(".json").read_text())
    assert report.verdict == "proved"
    assert [shown.bound for shown in report.guarantees] == [entry["bound"] for entry in stored.get("guarantees", [])]
    assert bool(report.guarantees) == (stored["version"] == 2)


def test_comments_and_spacing_do_not_matter(verify, evidence):
    assert verify("# A well.\n" + TRUE.replace(" = ", "  =  "), evidence).verdict == "proved"


def test_evidence_for_another_spec_is_wrong(verify, evidence):
    assert verify(FALSE, evidence).verdict == "refuted"


def test_missing_evidence_is_unknown(verify, evidence):
    assert verify(TRUE, evidence | {"proofs": {}}).verdict == "unknown"


def test_proofs_in_the_wrong_places_are_rejected(verify, evidence):
    keys, proofs = list(evidence["proofs"]), list(evidence["proofs"].values())
    assert verify(TRUE, evidence | {"proofs": dict(zip(keys, proofs[::-1], strict=True))}).verdict == "refuted"


def _leaves(data):
    for key, item in data.items() if isinstance(data, dict) else enumerate(data):
        yield from _leaves(item) if isinstance(item, dict | list) else [(data, key)]


def test_no_mutation_of_true_evidence_passes_a_false_spec(verify, evidence):
    """The forger files each proof of the true spec, with one number changed, under the false goal's digest."""
    own = lyapsym.check_text(FALSE, certify=True).certificate
    foreign = [proof for key, proof in evidence["proofs"].items() if key not in own["proofs"]]
    generator = random.Random(0)
    assert foreign
    for _ in range(30):
        proof = copy.deepcopy(generator.choice(foreign))
        holder, key = generator.choice(list(_leaves(proof)))
        holder[key] = generator.choice([0, 1, -1, 7, "4001/1000", "0", "-1", "1/3"])
        forged = own | {"witnesses": {}, "proofs": own["proofs"] | dict.fromkeys(own["witnesses"], proof)}
        assert verify(FALSE, forged).check("admissible").verdict != "proved"


@pytest.mark.parametrize("line", ["assume 0 > 1", "domain x > 1\nassume 0 > 1", "domain x > 1 # )\rclaim 0 > 1"])
def test_a_certificate_cannot_add_hypotheses(verify, evidence, line):
    text = "var x\nF(x) = x^2\nstart x = 1\n"
    with pytest.raises(lyapsym.SpecError):
        verify(text, evidence | {"spec": fingerprint(parse_problem(text)), "found": [line]})


def test_a_found_domain_does_not_narrow_a_claim(verify):
    text = "var x\nF(x) = x^2\nstart x = 1\nclaim x > -5\n"
    narrow = lyapsym.check_text(text + "Phi(x) = x^2\ng(z) = z\ndomain x > -5\n", certify=True).certificate
    forged = narrow | {"spec": fingerprint(parse_problem(text)), "found": ["Phi(x) = x^2", "g(z) = z", "domain x > -5"]}
    assert verify(text, forged).check("claim.1").verdict != "proved"


@pytest.mark.parametrize("damage", [{"version": 3}, {"format": "x"}, {"proofs": []}, {"found": [1]}, {"hints": None}])
def test_a_damaged_certificate_is_bad_input(verify, evidence, damage):
    with pytest.raises(lyapsym.SpecError):
        verify(TRUE, evidence | damage)


def replayed(problem, certificate):
    require_form(certificate)
    return verification.verify(problem, certificate, lambda report, activity: None)


def test_a_proof_past_a_limit_is_bad_input(verify, evidence):
    excessive = PROOFS["a shared term in a normal form"][1]()
    with pytest.raises(lyapsym.SpecError, match=r"passes a limit: .* units of work"):
        verify(TRUE, evidence | {"proofs": dict.fromkeys(evidence["proofs"], excessive)})


def test_the_writer_leaves_out_what_a_reader_would_refuse(evidence, monkeypatch):
    aim = goal("x^2 + 1 >= 2*x")
    proofs = {digest(aim): to_data(Proof("identity", (term("(x - 1)^2"), ())))}
    monkeypatch.setattr(work, "STEP_WORK", 10)
    monkeypatch.setattr(work, "WORK_PER_GOAL_PART", 0)
    replay = StoredEvidence(evidence | {"proofs": proofs}, refuses=False)
    assert isinstance(replay.decide(aim, None), Unknown)
    assert not replay.proved
    assert "units of work" in replay.rejections[0]


EXCESSIVE_FORMULAS = {
    "a long number": num(10**4001),
    "a tower": num(9) ** (num(9) ** (num(9) ** 9)),
    "a high power": (X + 1) ** 100_000,
    "a power behind a logarithm": Term("exp", (10**9 * Term("log", (num(2),)),)),
    "nested exponentials": nested(5, lambda inner: Term("exp", (inner,)), ONE),
    "the root of a long number": num(10**3000 + 7) ** fmpq(1, 2),
    "a shared term": doubling(),
    "deep nesting": nested(100, lambda inner: X * (inner + 1)),
}


@pytest.mark.parametrize("kind", EXCESSIVE_FORMULAS)
def test_a_witness_that_sympy_could_not_work_out_is_refused(evidence, kind):
    data = to_data(Proof("any", (("x", EXCESSIVE_FORMULAS[kind]),)))
    assert evidence["witnesses"]
    with pytest.raises(lyapsym.SpecError, match="4,000 digits"):
        replayed(parse_problem(TRUE), evidence | {"witnesses": dict.fromkeys(evidence["witnesses"], data)})


def test_found_statements_are_held_to_the_limits_of_a_spec(evidence):
    problem = parse_problem("var x\nF(x) = x^2\nstart x = 1\n")
    with pytest.raises(lyapsym.SpecError, match="4,000 digits"):
        replayed(problem, evidence | {"spec": fingerprint(problem), "found": ["Phi(x) = 9^9^9^9*x^2"]})


JUNK = [None, True, -1, 2.5, 10**30, [], {}, "", "0", "-1", "1/3", "9" * 5000, "1" + "0" * 12, "x", "\ud800"]
TAGS = ["add", "mul", "pow", "exp", "log", "max", "and", ">", "tuple", "proof", "num", "rational", "var", "literal"]


@pytest.mark.parametrize("spec", RELEASED, ids=lambda path: path.stem)
def test_a_mutated_certificate_gets_a_verdict_or_a_message(spec):
    problem, generator = read_problem(spec), random.Random(spec.stem)
    text = json.dumps(lyapsym.check(spec, certify=True).certificate)
    verdicts = set()
    for _ in range(12):
        mutant = json.loads(text)
        for holder, key in generator.sample(list(_leaves(mutant)), 2):
            holder[key] = generator.choice(generator.choice([JUNK, TAGS, range(12), list(RULES)]))
        try:
            verdicts.add(replayed(problem, mutant).verdict)
        except lyapsym.SpecError:
            verdicts.add("bad input")
    assert "refuted" in verdicts


def test_a_refutation_cannot_rest_on_a_proof_that_is_missing(verify):
    """The witness shows only that R falls faster than exp(-t), and it is false that the flow does not."""
    spec = "var x\nF(x) = x^2\nR(x, t) = F*exp(-4*t)\n"
    problem, write = parse_problem(spec), DerivationWriter()
    with Prover() as prover:
        storing = Storing(SearchedEvidence(prover, time.time() + 60))
        context = Context(problem, storing, lambda _: None)
        refutations = RateRefutations(context.rate, context.potential)
        assert context.objective.sound and not refutations.too_fast_at_once().refuted
        slow = at_most(context.objective.value * sympy.exp(-TIME), context.rate.value)
        assert context.decider.refute([below(0, TIME)], slow, "a slow flow").refuted
    honest, tables = lyapsym.check_text(spec, certify=True).certificate, storing.accepted()
    forged = honest | tables | {"undecided": sorted(honest["proofs"].keys() - tables["proofs"]), "guarantees": []}
    forged["hints"] = {"rate.speed": write(suggestion(context, (sympy.S.One,)))}
    check = verify(spec, forged | {"derivation": write.steps, "formulas": write.formulas.entries}).check("rate.bound")
    assert (check.verdict, check.witness) == ("unknown", None)
