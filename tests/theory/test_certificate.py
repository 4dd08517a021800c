import copy
import json
import random
from pathlib import Path

import pytest

import lyapsym
from lyapsym.language.reader import parse_problem
from lyapsym.theory.certificate import fingerprint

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
    assert lyapsym.verify(spec, spec.with_suffix(".json")).verdict == "proved"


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


@pytest.mark.parametrize("damage", [{"version": 2}, {"format": "x"}, {"proofs": []}, {"found": [1]}, {"guesses": None}])
def test_a_damaged_certificate_is_bad_input(verify, evidence, damage):
    with pytest.raises(lyapsym.SpecError):
        verify(TRUE, evidence | damage)
