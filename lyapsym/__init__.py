"""From a loss to a proved step size and rate. Names are imported on first use, so that the command starts fast."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lyapsym.api import check, check_text, compare, simulate_spec, verify
    from lyapsym.language.problem import SpecError
    from lyapsym.models import linear_model
    from lyapsym.report.model import Check, Formula, Guarantee
    from lyapsym.report.printable import Report
    from lyapsym.spec import Spec

__version__ = "0.2.0"
__all__ = [
    "Check",
    "Formula",
    "Guarantee",
    "Report",
    "Spec",
    "SpecError",
    "check",
    "check_text",
    "compare",
    "linear_model",
    "simulate_spec",
    "verify",
]

_HOMES = {
    **dict.fromkeys(("check", "check_text", "compare", "simulate_spec", "verify"), "api"),
    **dict.fromkeys(("Check", "Formula", "Guarantee"), "report.model"),
    "Report": "report.printable",
    "Spec": "spec",
    "linear_model": "models",
    "SpecError": "language.problem",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lyapsym' has no attribute {name!r}")
    return getattr(import_module(f"lyapsym.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
