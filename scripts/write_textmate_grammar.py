"""Writes the TextMate grammar anew. Run it after adding a word to the language."""

import json
from pathlib import Path

from lyapsym.editors.syntax import textmate_grammar

PATH = Path(__file__).parents[1] / "editors" / "vscode" / "syntaxes" / "lyapsym.tmLanguage.json"

if __name__ == "__main__":
    PATH.write_text(json.dumps(textmate_grammar(), indent=2) + "\n")
