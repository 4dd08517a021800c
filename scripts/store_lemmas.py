"""Writes lyapsym/tactics/lemmas.json from the lemmas that the specs in this repository ask for.

Run it after a change to a tactic or a rule: python scripts/store_lemmas.py
"""

import json
import time
from contextlib import suppress
from pathlib import Path

from lyapsym.analysis.ordering import Analysis
from lyapsym.job import Job
from lyapsym.kernel.serialise import digest, to_data
from lyapsym.language.problem import SpecError
from lyapsym.language.reader import read_problem
from lyapsym.prove.prover import Prover
from lyapsym.tactics.estimate.child_tasks import SERVER
from lyapsym.tactics.lemma_library import LIBRARY, is_in_names
from lyapsym.tactics.searched_evidence import SearchedEvidence

ROOT = Path(__file__).parents[1]
FOLDERS = ("catalog", "tests/theorems")


def main() -> None:
    proofs = {}
    with Prover(server=SERVER) as prover:
        for path in sorted(path for folder in FOLDERS for path in (ROOT / folder).glob("*.lyp")):
            evidence = SearchedEvidence(prover, time.time() + 120)
            with suppress(SpecError):
                if not (problem := read_problem(path)).method:
                    Analysis(Job(problem, evidence.deadline), evidence, lambda *_: None).run()
            lemmas = list(filter(is_in_names, evidence.proved))
            evidence.certify(lemmas)
            proofs |= {digest(goal): to_data(proof) for goal in lemmas if (proof := evidence.proved[goal].proof)}
    lines = (f"{json.dumps(key)}:{json.dumps(proofs[key], separators=(',', ':'))}" for key in sorted(proofs))
    LIBRARY.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    print(f"{len(proofs)} lemmas")


if __name__ == "__main__":
    main()
