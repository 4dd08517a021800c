"""Where the grammar, the methods and the catalog are: inside the package in a wheel, beside it in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE if (_PACKAGE / "grammar").is_dir() else _PACKAGE.parent

GRAMMAR = _ROOT / "grammar"
METHODS = _ROOT / "methods"
CATALOG = _ROOT / "catalog"
