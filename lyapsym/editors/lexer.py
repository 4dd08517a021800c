"""A Pygments lexer, which an entry point makes known as `lyp`."""

from pygments.lexer import RegexLexer
from pygments.token import Punctuation, Whitespace, string_to_tokentype

from lyapsym.editors.syntax import RULES


class LyapsymLexer(RegexLexer):
    name = "lyapsym"
    aliases = ["lyp", "lyapsym"]
    filenames = ["*.lyp"]
    tokens = {
        "root": [
            *((rule.pattern, string_to_tokentype(rule.token)) for rule in RULES),
            (r"\n|[^\S\n]+", Whitespace),
            (r".", Punctuation),
        ]
    }
