"""Derive the goals from the spec again, and check a certificate's evidence for them
in the exact kernel, with no search and no solver.

example:
  lyapsym check bowl.lyp --certificate bowl.json
  lyapsym verify bowl.lyp bowl.json

exit status: 0 all certified, 1 evidence wrong or for another spec,
             2 unreadable file, 3 evidence missing
"""

import sys
from argparse import ArgumentParser, Namespace

from lyapsym.commands.options import add_method_option, add_spec_options, read_settings
from lyapsym.commands.outcomes import run_all, status_of
from lyapsym.language.problem import SpecError
from lyapsym.running.request import Request
from lyapsym.running.supervisor import Supervisor


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the spec")
    parser.add_argument("certificate", metavar="CERTIFICATE", help="what `lyapsym check --certificate` wrote")
    add_spec_options(parser)
    add_method_option(parser)
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")


def run(arguments: Namespace) -> int:
    settings = read_settings(arguments)
    request = Request(
        arguments.file,
        settings=settings,
        timeout=arguments.timeout,
        method=arguments.method,
        evidence_path=arguments.certificate,
    )
    with Supervisor() as supervisor:
        (outcome,) = run_all(supervisor, [request])
    if isinstance(outcome, SpecError):
        raise outcome
    if arguments.json:
        from lyapsym.report import as_json

        sys.stdout.write(as_json.render(outcome))
    else:
        from lyapsym.report.verification import render_verification

        sys.stdout.write(render_verification(outcome, sys.stdout))
    return status_of(outcome)
