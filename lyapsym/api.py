"""The checker as Python functions. They share warm workers, which end with the interpreter."""

import atexit
import os
from collections.abc import Iterator, Mapping
from dataclasses import is_dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lyapsym.arrays import as_setting, as_tables
from lyapsym.language.vocabulary import POINT_FUNCTIONS
from lyapsym.report.model import Formula
from lyapsym.report.printable import Report
from lyapsym.report.scope import Scope
from lyapsym.running.request import DEFAULT_TIMEOUT, Request, read_target
from lyapsym.running.supervisor import Supervisor
from lyapsym.simulate.plan import DEFAULT_RUNS

if TYPE_CHECKING:
    from lyapsym.report.comparison import Comparison
    from lyapsym.simulate.experiment import Simulation
    from lyapsym.spec import Spec

FilePath = str | os.PathLike[str]
Value = Any
"""A number of Python, numpy or sympy, or its text. A setting may also be an array."""
Tables = Mapping[str, Any]
Settings = Mapping[Any, Value]

_supervisor = Supervisor()
atexit.register(_supervisor.close)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_supervisor.forget)


def check(
    spec: "FilePath | Spec",
    *,
    timeout: float = DEFAULT_TIMEOUT,
    settings: Settings | None = None,
    target: Value | None = None,
    certify: bool = False,
    data: Tables | None = None,
    method: str | None = None,
) -> Report:
    """Checks a spec file, or a `Spec`. Raises `SpecError` for bad input.

    `timeout`, `settings`, `target` and `method` are the command's `--timeout`, `--set`, `--target` and `--method`.
    `certify` fills in `Report.certificate`. `data` has the arrays or data frames that `rows` names.
    """
    return _run(*_about(spec, _request(timeout, settings, target, certify, data, method)))


def check_text(
    text: str,
    *,
    folder: FilePath = ".",
    timeout: float = DEFAULT_TIMEOUT,
    settings: Settings | None = None,
    target: Value | None = None,
    certify: bool = False,
    data: Tables | None = None,
    method: str | None = None,
) -> Report:
    """As `check`, for the text of a spec whose data files are in `folder`."""
    return _run(replace(_request(timeout, settings, target, certify, data, method), text=text, folder=Path(folder)), {})


def compare(
    spec: "FilePath | Spec",
    *,
    target: Value = "1e-6",
    timeout: float = DEFAULT_TIMEOUT,
    settings: Settings | None = None,
    data: Tables | None = None,
) -> "Comparison":
    """Ranks the methods of the library on a spec, as `lyapsym compare` does. `timeout` is for each method."""
    from lyapsym.report.comparison import Comparison
    from lyapsym.running.comparison import reports_by_method

    request, symbols = _about(spec, _request(timeout, settings, data=data))
    goal = read_target(str(target))
    problem, reports = reports_by_method(request, goal, lambda requests: [_run(each, symbols) for each in requests])
    return Comparison.of(problem.source, goal, reports, any(random.rows for random in problem.randoms))


def simulate_spec(
    spec: "FilePath | Spec",
    *,
    steps: int | None = None,
    runs: int = DEFAULT_RUNS,
    seed: int = 0,
    timeout: float = DEFAULT_TIMEOUT,
    settings: Settings | None = None,
    data: Tables | None = None,
    method: str | None = None,
) -> "Simulation":
    """Checks a spec, and runs gradient flow, GD and SGD beside its bounds, as `lyapsym simulate` does."""
    from lyapsym.running.simulation import prepared
    from lyapsym.simulate.experiment import run_experiment

    asked, symbols = _about(spec, _request(timeout, settings, data=data, method=method))
    request, problem, plan = prepared(asked, steps, runs, seed)
    return run_experiment(problem, _run(request, symbols), plan)


def verify(
    spec: "FilePath | Spec",
    certificate: FilePath,
    *,
    timeout: float = DEFAULT_TIMEOUT,
    settings: Settings | None = None,
    data: Tables | None = None,
    method: str | None = None,
) -> Report:
    """Checks a certificate file's evidence for a spec, with no search and no solver."""
    return _run(
        *_about(
            spec, replace(_request(timeout, settings, data=data, method=method), evidence_path=os.fspath(certificate))
        )
    )


def _request(
    timeout: float,
    settings: Settings | None,
    target: Value = None,
    certify: bool = False,
    data: Tables | None = None,
    method: str | None = None,
) -> Request:
    return Request(
        "<spec>",
        settings={str(name): as_setting(value) for name, value in (settings or {}).items()},
        timeout=timeout,
        target=None if target is None else read_target(str(target)),
        certify=certify,
        explain=True,
        method=method,
        tables=as_tables({} if data is None else data),
    )


def _about(spec: "FilePath | Spec", request: Request) -> tuple[Request, dict[str, Any]]:
    """The request with the spec filled in, and the caller's own sympy symbols by name."""
    if isinstance(spec, str | os.PathLike):
        return replace(request, source=os.fspath(spec)), {}
    text, symbols = spec.translate()
    return replace(request, text=text, tables={**as_tables(spec.data), **request.tables}), symbols


def _run(request: Request, symbols: dict[str, Any]) -> Report:
    report = Report(**vars(_supervisor.run(request)))
    known = [report.functions[name] for name in POINT_FUNCTIONS if name in report.functions]
    # Beside a `minimum`, the F in other formulas is not the F of its own line, so it is left as a name.
    written_out = [function for function in known if "minimum" not in report.setting or function.head[0] != "F"]
    definitions = tuple(f"{function.head} = {function.formula}" for function in written_out)
    scope = Scope(report.setting, definitions, symbols, report.steps_name)
    for formula in _formulas([report.functions, report.checks, report.guarantees, report.found_domain]):
        formula.scope = scope
    return report


def _formulas(value: Any) -> Iterator[Formula]:
    if isinstance(value, Formula):
        yield value
    elif is_dataclass(value):
        yield from _formulas(vars(value))
    elif isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _formulas(part)
