"""A problem's statements as text, for a report and for the fingerprint of a certificate."""

from lyapsym.language.problem import Declaration, Problem
from lyapsym.language.procedure import Procedure
from lyapsym.language.vocabulary import LEVEL_FUNCTIONS


def statements(problem: Problem) -> dict[str, tuple[str, ...]]:
    lines = {
        "var": [_declaration(item) for item in problem.variables],
        "param": [_declaration(item) for item in problem.params],
        "random": [f"{', '.join(map(_declaration, item.names))} ~ {item.text}" for item in problem.randoms],
        "let": [f"{item.head} = {item.text}" for item in problem.lets],
        "assume": [item.text for item in problem.assumptions],
        "class": [item.text for item in problem.classes],
        "minimizer": [item.text for item in problem.minimizer],
        "minimum": [problem.minimum.text] if problem.minimum else ["unknown"] * problem.minimum_unknown,
        "domain": [item.text for item in problem.domain],
        "start": [item.text for item in problem.start],
        "step": [problem.step.text] if problem.step else [],
        "batch": [problem.batch.text] if problem.batch else [],
        "set": [f"{name} = {value.text}" for name, value in problem.settings.items()],
    }
    lines |= _of_method(problem.method) if problem.method else {}
    return {keyword: tuple(texts) for keyword, texts in lines.items() if texts}


def _of_method(method: Procedure) -> dict[str, list[str]]:
    described = {kind: list[str]() for kind in ("function", "operator", "sample")}
    for name, unknown in method.unknowns.items():
        classes = ", ".join(item.text for item in unknown.classes)
        described[unknown.kind] += [f"{name} is {classes}"] if classes else []
    constraint, aims = method.constraint, method.aims.values()
    unknown_set = ["convex", *(f"diameter({d.text})" for d in [constraint.diameter] if d)] if constraint else []
    return described | {
        "constraint": [item.text for item in constraint.conditions] or unknown_set if constraint else [],
        "tune": list(method.tuned),
        "state": [f"{_declaration(state.declared)} = {state.first.text}" for state in method.states],
        "any": [
            f"{', '.join(map(_declaration, choice.names))}{' where ' * bool(choice.conditions)}"
            + " and ".join(item.text for item in choice.conditions)
            for choice in method.choices
        ],
        "d/dt" if method.is_flow else "next": [f"{name} = {item.text}" for name, item in method.updates.items()],
        "invariant": [item.text for item in method.invariants],
        "show": [f"{aim.text} <= {aim.bound.text}" for aim in aims if aim.bound],
        "measure": [aim.text for aim in aims if not aim.bound],
    }


def _declaration(item: Declaration) -> str:
    if not item.shape:
        return item.name
    kind = "symmetric" if item.symmetric else "vector" if len(item.shape) == 1 else "matrix"
    return f"{item.name} : {kind}({', '.join(map(str, item.shape[: 1 if item.symmetric else 2]))})"


def function_head(name: str, written: Problem) -> str:
    if name in LEVEL_FUNCTIONS:
        return f"{name}({written.result_name('z')})"
    order = written.argument_order.get(name) or [item.name for item in written.variables]
    return f"{name}({', '.join(order)}{', t' * (name == 'R')})"


def fingerprint(problem: Problem) -> str:
    """A hash of what the spec says. Comments, the title, spacing and line ends do not count."""
    import hashlib  # Most runs write no certificate.
    import json

    functions = {name: written.text for name, written in problem.functions.items()}
    content = [statements(problem), functions, [claim.text for claim in problem.claims]]
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
