"""Prove or refute each spec, and print the step sizes and rates that follow.

examples:
  lyapsym check bowl.lyp --set T=1000 --set d=3
  lyapsym check bowl.lyp --target 1e-6
  lyapsym check bowl.lyp -o theorem.tex
  lyapsym check bowl.lyp --certificate bowl.json
  lyapsym check *.lyp --json --timeout 10

exit status: 0 all proved, 1 something refuted, 2 bad input, 3 something unknown
"""

from argparse import ArgumentParser, Namespace

from lyapsym.commands.options import add_method_option, add_spec_options, read_settings
from lyapsym.commands.outcomes import run_all
from lyapsym.commands.output import Output, format_of
from lyapsym.report.formats import DOCUMENTS, FORMATS
from lyapsym.running.request import Request, read_target
from lyapsym.running.supervisor import Observer, Supervisor


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="spec files; several are checked in parallel")
    add_spec_options(parser)
    add_method_option(parser)
    parser.add_argument("--target", metavar="EPS", help="also give the step and the steps that reach F <= EPS")
    parser.add_argument("-v", "--verbose", action="store_true", help="show every step and every guarantee")
    parser.add_argument("-o", "--output", metavar="OUT", help="write to OUT, by default in the format of its suffix")
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--format", choices=FORMATS, help="the form of the report (default: text)")
    formats.add_argument("--json", dest="format", action="store_const", const="json", help="one JSON object a file")
    formats.add_argument(
        "--emit-spec",
        dest="format",
        action="store_const",
        const="spec",
        help="print the spec with everything that was found written in",
    )
    parser.add_argument("--certificate", metavar="OUT.json", help="write the evidence, for `lyapsym verify`")
    parser.add_argument("--watch", action="store_true", help="check again on each save, until Ctrl-C")


def run(arguments: Namespace) -> int:
    settings = read_settings(arguments)
    target = None if arguments.target is None else read_target(arguments.target)
    certify = arguments.certificate is not None
    explain = arguments.verbose or format_of(arguments) in DOCUMENTS
    requests = [
        Request(
            source,
            settings=settings,
            timeout=arguments.timeout,
            method=arguments.method,
            target=target,
            certify=certify,
            explain=explain,
        )
        for source in arguments.files
    ]
    with Supervisor() as supervisor:

        def check_all(*observers: Observer) -> int:
            output = Output(arguments)
            for outcome in run_all(supervisor, requests, output, *observers):
                output.add(outcome)
            return output.finish()

        if arguments.watch:
            from lyapsym.commands.watch import watch

            watch(requests, check_all)
        return check_all()
