"""A report as one line of JSON."""

import json
from dataclasses import asdict, replace
from typing import Any

from lyapsym.report.model import Check, Report

SCHEMA = 1
_ALWAYS_LISTED = ("Phi", "grad_Phi", "g", "psi", "rho", "chi")


def to_data(report: Report) -> dict[str, Any]:
    data = asdict(replace(report, certificate=None))
    del data["certificate"]  # It has a file of its own.
    functions = report.functions
    return {
        "schema": SCHEMA,
        "verdict": report.verdict,
        **data,
        "functions": dict.fromkeys(_ALWAYS_LISTED) | {name: functions[name].formula for name in functions},
        "origins": {name: functions[name].origin for name in functions},
        "checks": [_check_data(check) for check in report.checks],
    }


def _check_data(check: Check) -> dict[str, Any]:
    witness = check.witness
    return asdict(check) | {
        "witness": witness.values if witness else None,
        "failure": witness.failure if witness else None,
        "member": witness.member if witness else None,
    }


def render(report: Report) -> str:
    return json.dumps(to_data(report)) + "\n"


def render_error(source: str, message: str) -> str:
    """The line that keeps the place of a bad file among several."""
    return json.dumps(to_data(Report(source)) | {"verdict": "error", "error": message}) + "\n"
