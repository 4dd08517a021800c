"""What a user asks for, before the spec has been read."""

import json
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from threading import Thread
from typing import Any

from lyapsym.job import Job
from lyapsym.language.problem import Position, Problem, SpecError

DEFAULT_TIMEOUT = 60.0
LONGEST_TIMEOUT = 1_000_000
_CERTIFICATE_BYTES, _CERTIFICATE_VALUES = 16_000_000, 1_500_000


@dataclass(frozen=True)
class Request:
    source: str
    """The spec's path, or its name in messages where `text` is given."""
    text: str | None = None
    folder: Path = Path()
    """Where the data files of `text` are."""
    settings: Mapping[str, str] = field(default_factory=dict)
    timeout: float = DEFAULT_TIMEOUT
    target: Fraction | None = None
    certify: bool = False
    evidence_path: str | None = None
    """A certificate to verify, in place of all search."""
    problem: Problem | None = None
    """The spec and its data, where they have been read already."""
    explain: bool = False
    tables: Mapping[str, str] = field(default_factory=dict)
    """CSV text, by the name that `rows` gives it."""
    method: str | None = None
    """The name of a library method to use in the place of the spec's own."""

    def __post_init__(self) -> None:
        if not 0 < self.timeout <= LONGEST_TIMEOUT:
            raise SpecError(f"the timeout must be above 0 and at most {LONGEST_TIMEOUT} seconds, not {self.timeout:g}")

    def start_reading(self, deadline: float) -> Future[Job]:
        """Reads the spec in a daemon thread, since reading can block, as on a pipe, and must not hold up the exit."""
        reading: Future[Job] = Future()

        def read() -> None:
            try:
                reading.set_result(self.read(deadline))
            except Exception as error:  # noqa: BLE001  The caller gets it.
                reading.set_exception(error)

        Thread(target=read, daemon=True).start()
        return reading

    def read(self, deadline: float) -> Job:
        from lyapsym.language.reader import parse_problem, read_problem  # Late, so that the worker starts first.

        if self.problem is not None:
            problem = self.problem
        elif self.text is None:
            problem = read_problem(self.source, self.settings, self.tables, self.method)
        else:
            problem = parse_problem(self.text, self.source, self.folder, self.settings, self.tables, self.method)
        evidence = None if self.evidence_path is None else _read_certificate(self.evidence_path)
        return Job(problem, deadline, self.target, self.certify, evidence, self.explain)


def passed_limit(certificate: bytes) -> str:
    """The limit on bytes or values that the certificate passes, in words, or "" if it is small enough to read."""
    if len(certificate) > _CERTIFICATE_BYTES:
        return f"a certificate may have at most {_CERTIFICATE_BYTES // 10**6} MB"
    if sum(map(certificate.count, b",[{")) > _CERTIFICATE_VALUES:
        return f"a certificate may have at most {_CERTIFICATE_VALUES:,} values"
    return ""


def _read_certificate(path: str) -> dict[str, Any]:
    start = Position(path, 1, 1)
    try:
        with open(path, "rb") as file:
            content = file.read(_CERTIFICATE_BYTES + 1)
        if limit := passed_limit(content):
            raise SpecError(limit, start)
        evidence = json.loads(content)
    except OSError as error:
        raise SpecError(f"cannot read the certificate: {error.strerror}", start) from error
    except json.JSONDecodeError as error:
        hint = "write one with: lyapsym check FILE --certificate OUT.json"
        position = Position(path, error.lineno, error.colno)
        raise SpecError(f"the certificate is not JSON: {error.msg}", position, hint) from error
    except (ValueError, RecursionError) as error:
        raise SpecError(f"the certificate is not readable JSON: {error}", start) from error
    if not isinstance(evidence, dict):
        raise SpecError("this is not a certificate, which is a JSON object", start)
    return evidence


def read_target(text: str) -> Fraction:
    """Reads an accuracy such as `1e-6` or `1/1000` as an exact fraction."""
    try:
        # The float comes first because `Fraction` would work out 1e-999999999 in full.
        if "/" in text or 1e-300 <= float(text) <= 1e300:
            target = Fraction(text)
            if target > 0:
                return target
    except (ValueError, ZeroDivisionError):
        pass
    raise SpecError(f"the target must be a number between 1e-300 and 1e300, such as 1e-6 or 1/1000, not {text!r}")
