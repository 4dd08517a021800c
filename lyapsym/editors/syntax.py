"""The rules for highlighting, written once for Pygments and for TextMate."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from lyapsym.language import vocabulary as words


class Rule(NamedTuple):
    pattern: str
    scope: str
    """TextMate's name for what it matches."""
    token: str
    """And that of Pygments."""


def _any_of(names: Iterable[str]) -> str:
    return "(?:" + "|".join(sorted(set(names), key=lambda name: (-len(name), name))) + r")\b"


_OPENING = _any_of((*words.KEYWORDS, *words.METHOD_TOKENS, "d/dt"))
_CALLED = (*words.BUILT_IN, *words.SPECIAL_FORMS, *words.METHOD_FORMS, *words.SYNONYMS, "mean", "best")
_CLASSES = (*words.CLASS_CONSTANTS, *words.OPERATOR_CLASSES, "diameter", "unknown")
_LAWS = ("normal", "uniform", "choice", "rows", "bernoulli")

RULES = (
    Rule(r"#.*", "comment.line.number-sign", "Comment.Single"),
    Rule(r'["“][^"”\n]*["”]?', "string.quoted.double", "Literal.String"),
    Rule(rf"^[ \t]*{_OPENING}(?![ \t]*=)", "keyword.control", "Keyword"),
    Rule(r"\b" + _any_of(("is", "and", "where")), "keyword.operator.word", "Operator.Word"),
    Rule(r"\b" + _any_of(("real", "vector", "matrix", "symmetric")), "storage.type", "Keyword.Type"),
    Rule(r"\b" + _any_of((*_CLASSES, *_LAWS)), "support.class", "Name.Class"),
    Rule(rf"\b{_any_of(_CALLED)}(?=[ \t]*\()|\bE(?=\[)", "support.function", "Name.Builtin"),
    Rule(r"\b" + _any_of(words.FUNCTIONS), "entity.name.function", "Name.Function"),
    Rule(r"\bpi\b|π", "constant.language", "Name.Constant"),
    Rule(r"(?:[0-9]+(?:\.[0-9]+)?|(?<!\.)\.[0-9]+)(?:[eE][-+]?[0-9]+)?", "constant.numeric", "Literal.Number"),
    Rule(r"[^\W\d]\w*", "variable.other", "Name"),
    Rule(r"[-+*/^<>=!~@≤≥≠−·×]+|\.\.", "keyword.operator", "Operator"),
)


def textmate_grammar() -> dict[str, Any]:
    patterns = [{"match": rule.pattern, "name": f"{rule.scope}.lyapsym"} for rule in RULES]
    return {"name": "lyapsym", "scopeName": "source.lyapsym", "fileTypes": ["lyp"], "patterns": patterns}
