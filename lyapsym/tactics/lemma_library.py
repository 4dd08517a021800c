"""Proofs of the lemmas that the tactics ask for with every spec, found once by scripts/store_lemmas.py.

The kernel checks each as it is used, in a tenth of the time of a search. A lemma that is not here is searched for.
"""

import json
from functools import cache
from pathlib import Path
from typing import Any

from lyapsym.kernel.checker import check
from lyapsym.kernel.goal import Goal, Proved, Rejected
from lyapsym.kernel.serialise import digest, from_data

LIBRARY = Path(__file__).with_name("lemmas.json")


def is_in_names(goal: Goal) -> bool:
    return any(name.startswith("$") for name in goal.conclusion.names)


def stored_lemma(goal: Goal) -> Proved | None:
    return _checked(goal) if is_in_names(goal) else None


@cache
def _checked(goal: Goal) -> Proved | None:
    try:
        proof = from_data(_proofs().get(digest(goal)))
        check(goal, proof)
    except Rejected:
        return None
    return Proved("a stored lemma", proof)


@cache
def _proofs() -> dict[str, Any]:
    return json.loads(LIBRARY.read_bytes())
