"""Check spec files, and report what is proved."""

import sys
from argparse import ArgumentParser, Namespace

from lyapsym.commands.options import add_spec_options, read_settings
from lyapsym.report import as_json
from lyapsym.running.request import Request, read_target
from lyapsym.running.supervisor import Supervisor


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--target")
    add_spec_options(parser)


def run(arguments: Namespace) -> int:
    target = read_target(arguments.target) if arguments.target else None
    request = Request(arguments.files[0], settings=read_settings(arguments), timeout=arguments.timeout, target=target)
    with Supervisor() as supervisor:
        report = supervisor.run(request)
    sys.stdout.write(as_json.render(report))
    return {"refuted": 1, "unknown": 3}.get(report.verdict, 0)
