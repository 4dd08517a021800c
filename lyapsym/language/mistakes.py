"""Names the cause when a statement does not fit the grammar."""

import re
import unicodedata

from lark import Token

from lyapsym.language.errors import shortened, suggestion
from lyapsym.language.problem import SpecError
from lyapsym.language.tokens import Run, ends_operand, locate, starts_operand, unclosed
from lyapsym.language.vocabulary import BUILT_IN, CLASS_CONSTANTS, CLASSES_KEYWORD, FUNCTIONS, KEYWORDS, example

_NEW_STATEMENT = re.compile(rf"\s*(({'|'.join(KEYWORDS)})\s+[\w\"]|({'|'.join(FUNCTIONS)})\s*\([^()]*\)\s*=|F is )")
_QUOTES = 'a text starts and ends with `"`, on one line'
_STRAY_HINTS = {
    "\\": "LaTeX is not read: write `x^2/2` for `\\frac{x^{2}}{2}`, and `mu` or `μ` for `\\mu`",
    "$": "LaTeX is not read: leave out the `$` and write the formula as in `x^2/2`",
    **dict.fromkeys("{}", "group with round brackets, as in `x^(3/2)`"),
    **dict.fromkeys("'’′", "write `grad(F)` for a derivative and `transpose(A)` for a transpose"),
    **dict.fromkeys('"“”„«»‘', _QUOTES),
    ";": "put each statement on a line of its own; a matrix is written `[[1, 2], [3, 4]]`",
    "%": "a comment starts with `#`",
    "&": "join conditions with a comma or `and`",
    "_": "a name starts with a letter; `‖w‖` needs no subscript, and is the Euclidean or Frobenius norm",
    ".": "write functions without a module, as in `exp(x)`",
    "∈": "give a type as in `var w : vector(d)`, and a range as in `domain 0 <= x <= 1`",
    "∞": "leave out a bound that is infinite",
    **dict.fromkeys("½⅓¼¾", "write a fraction with `/`, as in `x^2/2`"),
}


def diagnose(run: Run, index: int) -> SpecError:
    """The error for a statement that cannot go on at its token `index`, or cannot end if that is past the last."""
    return _unknown_statement(run) or _ran_on(run, index) or _misplaced(run, index)


def _unknown_statement(run: Run) -> SpecError | None:
    if run.tokens[0].type != "DEFINITION" or run.tokens[1] in FUNCTIONS or run.tokens[1].type == "STRAY":
        return None
    first = run.tokens[1]
    if first.type == "NAME":
        hint = suggestion(first, KEYWORDS + FUNCTIONS) or f"a statement starts with {', '.join(KEYWORDS + FUNCTIONS)}"
    elif first == "/":
        hint = _STRAY_HINTS["%"]
    else:
        hint = "to carry a statement on, end the line before with the operator"
    return SpecError(f"no statement starts with `{shortened(first)}`", locate(run.source, first), hint)


def _ran_on(run: Run, index: int) -> SpecError | None:
    """The error for a statement that ran on into the next one or the file's end, placed where it should end."""
    ended = index == len(run.tokens)
    plain = run.source.plain.split("\n")
    reached = run.tokens[min(index, len(run.tokens) - 1)].line or 1
    culprits = [
        token for line, token in run.carried.items() if line <= reached and _NEW_STATEMENT.match(plain[line - 1])
    ]
    if culprits:
        culprit = culprits[-1]
    elif ended and run.goes_on:
        culprit = (run.brackets or run.tokens)[-1]
    else:
        return None
    if starts_operand(culprit):
        return unclosed(run.source, culprit)
    hint = "a line that ends in an operator or a comma goes on in the next"
    return SpecError(f"something is missing after this `{culprit}`", locate(run.source, culprit), hint)


def _misplaced(run: Run, index: int) -> SpecError:
    keyword, previous = run.tokens[0], run.tokens[index - 1]
    if index == len(run.tokens):
        missing = "has no `=`" if keyword.type in ("DEFINITION", "LET") else "is not complete"
        return SpecError(f"this statement {missing}", locate(run.source, previous), example(keyword))
    token = run.tokens[index]
    at = locate(run.source, token)
    if keyword.type == "TITLE":
        return SpecError("a title is one text in quotes", at, example(keyword))
    if token.type == "STRAY":
        letter = at.text[min(at.column, len(at.text)) - 1]
        letter = next((part for part in token if not part.isalpha()), letter) if len(token) > 1 else letter
        name = unicodedata.name(letter, f"U+{ord(letter):04X}").lower()
        return SpecError(f"unexpected character `{letter}` ({name})", at, _STRAY_HINTS.get(letter, ""))
    if token.value in (")", "]", "⟩") and ends_operand(previous):
        opened = [bracket for bracket in run.brackets if (bracket.start_pos or 0) < (token.start_pos or 0)]
        return unclosed(run.source, opened[-1]) if opened else SpecError(f"this `{token}` closes no bracket", at)
    message, hint = _cause(run.tokens[:index], token, run.tokens[index + 1 :])
    return SpecError(message, at, hint)


def _cause(before: list[Token], token: Token, after: list[Token]) -> tuple[str, str]:
    keyword, previous = before[0], before[-1]
    shown = shortened(token)
    if token == "," and previous.type == "NUMBER" and after and after[0].type == "NUMBER":
        if after[0].start_pos == token.end_pos:
            grouped = "." in after[0] or len(after[0]) == 3 and previous != "0"
            hint = "use a decimal point, and no thousands separator"
            return "a comma cannot stand inside a number", hint if grouped else f"write `{previous}.{after[0]}`"
        return "unexpected `,`", "a vector has square brackets, as in `[1, 2]`"
    if previous == "lambda" and any(later == ":" for later in (token, *after)):
        return "a Python `lambda` is not a formula", example("")
    if token == "or":
        return "conditions cannot be joined by `or`", "`max(a, b) >= 0` says that `a >= 0` or `b >= 0`"
    if token == "if":
        return "unexpected `if`", "write `if(x > 0, a, b)`"
    if token == "in":
        return "unexpected `in`", _STRAY_HINTS["∈"]
    if token == "is":
        return "only F has classes", example(CLASSES_KEYWORD)
    if token == "<" and not ends_operand(previous):
        return "unexpected `<`", "an inner product is `dot(a, b)` or `⟨a, b⟩`, and `<=` has its `=` last"
    if keyword == CLASSES_KEYWORD:
        joined = f"{previous}_{token}"
        return f"unexpected `{shown}`", f"did you mean `{joined}`?" if joined in CLASS_CONSTANTS else example(keyword)
    if keyword.type in ("DEFINITION", "LET") and all(earlier.type != "EQUALS" for earlier in before):
        return f"expected `=` before `{shown}`", example(keyword)
    if keyword.type in ("VAR", "PARAM", "RANDOM") or previous is keyword:
        return f"unexpected `{shown}`", example(keyword)
    if previous.type == "_CLOSING_BAR" and token == "2":
        return "an operator is missing before `2`", _STRAY_HINTS["_"]
    if token.type in ("RELATION", "EQUALS") and keyword.type in ("DEFINITION", "LET") and ends_operand(previous):
        return f"unexpected `{shown}`: a definition gives one formula, not a condition", "conditions go after `claim`"
    if ends_operand(previous) and starts_operand(token):
        if previous in BUILT_IN:
            return f"`{previous}` needs brackets", f"write `{previous}(...)`"
        return f"an operator is missing before `{shown}`", "only a number multiplies without `*`, as in `2x`"
    if token == ",":
        return "unexpected `,`", "a vector has square brackets, as in `[1, 2]`"
    return f"unexpected `{shown}` after `{shortened(previous)}`", ""
