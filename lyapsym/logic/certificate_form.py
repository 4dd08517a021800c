"""The outer form of a certificate, which is the same for every kind of spec."""

from typing import Any

from lyapsym.language.problem import SpecError

FORMAT, VERSION = "lyapsym certificate", 2
MOST_STEPS, MOST_ENTRIES = 50_000, 300_000
_PARTS = {
    1: {"found": list, "proofs": dict, "witnesses": dict, "guesses": dict},
    2: {"found": list, "proofs": dict, "witnesses": dict, "z3": list, "undecided": list, "hints": dict}
    | dict.fromkeys(("guarantees", "derivation", "formulas"), list),
}


def require_form(data: Any) -> None:
    """Raises SpecError for what is no certificate of a known version."""
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise SpecError("this is not a lyapsym certificate")
    if type(data.get("version")) is not int or data["version"] not in _PARTS:
        raise SpecError(f"this certificate's version is not 1 or {VERSION}", hint="it may come from a later lyapsym")
    has_parts = all(isinstance(data.get(name), kind) for name, kind in _PARTS[data["version"]].items())
    if not (has_parts and all(isinstance(line, str) for line in data["found"])):
        raise SpecError("this certificate is damaged: a part of it is missing or has the wrong form")
    if data["version"] > 1 and (len(data["derivation"]) > MOST_STEPS or len(data["formulas"]) > MOST_ENTRIES):
        limit = f"a derivation may have at most {MOST_STEPS:,} steps and {MOST_ENTRIES:,} formulas"
        raise SpecError(f"this certificate passes a limit: {limit}")
