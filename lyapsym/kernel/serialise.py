"""Proofs as JSON data, and a stable name for a goal.

A proof is a flat list of entries, each of which refers to earlier ones by position, and the last is the root.
"""

import hashlib
import json
import re
from typing import Any

from flint import fmpq, fmpz

from lyapsym.kernel.elementary import FUNCTIONS
from lyapsym.kernel.goal import Goal, Proof, Rejected, TooLarge
from lyapsym.kernel.polynomials import is_condition
from lyapsym.kernel.terms import RELATIONS, Term, num, var
from lyapsym.kernel.work import arithmetic, spend

MAX_ENTRIES = 150_000
MAX_DIGITS = 60_000
MAX_DEPTH = 400
MAX_STEPS = 200_000
"""The most steps in a proof, with each shared step, tuple or condition counted as often as it is used."""

_RATIONAL = re.compile(r"(-?([0-9]+))(?:/([1-9][0-9]*))?")
_ARGUMENTS = {
    "pi": "",
    "pow": "tt",
    "if": "ctt",
    **dict.fromkeys(("add", "mul", "min", "max"), "tt+"),
    **dict.fromkeys(("and", "or"), "c*"),
    **dict.fromkeys([*FUNCTIONS, *RELATIONS], "t"),
}
"""The arguments of each operation as a pattern, in which t is a real term and c a condition."""


def to_data(proof: Proof) -> list[Any]:
    return _flatten(proof)


def digest(goal: Goal) -> str:
    entries = _flatten((goal.hypotheses, goal.conclusion, tuple(sorted(goal.integers))))
    return hashlib.sha256(json.dumps(entries).encode()).hexdigest()


def from_data(data: Any) -> Proof:
    if not isinstance(data, list) or not data:
        raise Rejected("a proof must be a list of entries")
    if len(data) > MAX_ENTRIES:
        raise TooLarge(f"a proof may have at most {MAX_ENTRIES:,} entries")
    items: list[Any] = []
    depths: list[int] = []
    steps: list[int] = []
    for entry in data:
        if not (isinstance(entry, list) and entry and isinstance(entry[0], str)):
            raise Rejected("an entry of the proof is malformed")
        tag, *fields = entry
        is_leaf, depth, count = tag in ("num", "var", "rational", "literal"), 0, 1
        for field in () if is_leaf else fields:
            if type(field) is not int or not 0 <= field < len(items):
                raise Rejected("an entry of the proof refers to no earlier entry")
            depth, count = max(depth, depths[field]), count + steps[field]
        item = _leaf(tag, fields) if is_leaf else _build(tag, [items[field] for field in fields])
        is_real = isinstance(item, Term) and not is_condition(item)
        items.append(item)
        depths.append(1 + depth)
        steps.append(0 if is_real else count)
        if depths[-1] > MAX_DEPTH:
            raise TooLarge(f"a proof may be at most {MAX_DEPTH} levels deep")
        if steps[-1] > MAX_STEPS:
            raise TooLarge(f"a proof may have at most {MAX_STEPS:,} steps, data and conditions, counted at each use")
    if not isinstance(items[-1], Proof):
        raise Rejected("the last entry is not a proof")
    return items[-1]


def _leaf(tag: str, fields: list[Any]) -> Any:
    field = fields[0] if len(fields) == 1 else None
    if tag == "literal" and isinstance(field, int | str):
        return field
    if tag == "var" and isinstance(field, str):
        return var(field)
    if tag in ("num", "rational") and isinstance(field, str) and (match := _RATIONAL.fullmatch(field)):
        if max(len(match[2]), len(match[3] or "")) > MAX_DIGITS:
            raise TooLarge(f"a number may have at most {MAX_DIGITS:,} digits")
        spend(arithmetic(2 * len(field)))
        rational = fmpq(fmpz(match[1]), fmpz(match[3] or 1))
        return num(rational) if tag == "num" else rational
    raise Rejected("a number or a name in the proof is malformed")


def _build(tag: str, parts: list[Any]) -> Any:
    if tag == "tuple":
        return tuple(parts)
    if tag == "proof":
        match parts:
            case [str(rule), tuple(data), *premises] if all(isinstance(premise, Proof) for premise in premises):
                return Proof(rule, data, tuple(premises))
    elif tag in _ARGUMENTS and all(isinstance(part, Term) for part in parts):
        kinds = "".join("c" if is_condition(part) else "t" for part in parts)
        if re.fullmatch(_ARGUMENTS[tag], kinds):
            return Term(tag, tuple(parts))
    raise Rejected("an entry of the proof has the wrong parts")


def _flatten(root: Any) -> list[Any]:
    entries: dict[tuple[Any, ...], int] = {}
    terms: dict[Term, int] = {}

    def position(item: Any) -> int:
        if not isinstance(item, Term):
            return entries.setdefault((type(item), *describe(item)), len(entries))
        if item not in terms:
            terms[item] = entries.setdefault((Term, *describe(item)), len(entries))
        return terms[item]

    def describe(item: Any) -> tuple[Any, ...]:
        if isinstance(item, Term):
            return (item.op, str(item.value)) if item.op in ("num", "var") else (item.op, *map(position, item.args))
        if isinstance(item, Proof):
            return "proof", *map(position, (item.rule, item.data, *item.premises))
        if isinstance(item, tuple):
            return "tuple", *map(position, item)
        return ("rational", str(item)) if isinstance(item, fmpq) else ("literal", item)

    position(root)
    return [list(entry[1:]) for entry in entries]
