import json

from pygments.token import Token

from lyapsym.editors.lexer import LyapsymLexer
from lyapsym.editors.syntax import textmate_grammar
from lyapsym.resources import CATALOG
from scripts.write_textmate_grammar import PATH

METHOD = 'title "a # b"\nstate step2 = w # next\nF is smooth(L)\nd/dt x = sum(i = 1..3, 2e-3*prox(h, step, x))\n'


def test_words_get_their_kinds():
    kinds = {text: kind for kind, text in LyapsymLexer().get_tokens(METHOD)}
    assert kinds['"a # b"'] is Token.Literal.String and kinds["# next"] is Token.Comment.Single
    assert kinds["state"] is kinds["d/dt"] is Token.Keyword
    assert kinds["step"] is kinds["step2"] is Token.Name
    assert kinds["prox"] is Token.Name.Builtin and kinds["smooth"] is Token.Name.Class
    assert kinds["1"] is kinds["3"] is kinds["2e-3"] is Token.Literal.Number


def test_no_text_of_the_catalog_is_lost():
    for path in CATALOG.rglob("*.lyp"):
        text = path.read_text(encoding="utf-8")
        assert "".join(part for _, part in LyapsymLexer().get_tokens(text)) == text


def test_the_shipped_grammar_is_current():
    assert json.loads(PATH.read_text()) == textmate_grammar(), "run scripts/write_textmate_grammar.py"
