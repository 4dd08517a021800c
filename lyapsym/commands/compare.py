"""Try every method of the library on a spec, and rank them by the work that is proved to reach a target.

examples:
  lyapsym compare ridge.lyp
  lyapsym compare lasso.lyp --target 1e-3 --json

exit status: 0 some method has a guarantee, 2 bad input, 3 none has
"""

import shutil
from argparse import ArgumentParser, Namespace

from lyapsym.commands.files import check_destination, write_whole
from lyapsym.commands.options import add_spec_options, read_settings
from lyapsym.commands.outcomes import PROVED, UNKNOWN, run_all
from lyapsym.report.comparison import Comparison
from lyapsym.running.comparison import DEFAULT_TARGET, reports_by_method
from lyapsym.running.request import Request, read_target
from lyapsym.running.supervisor import Supervisor
from lyapsym.simulate.drawing import figure_format


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a spec; its own method and aims are left out")
    add_spec_options(parser, "method")
    parser.add_argument(
        "--target", metavar="EPS", default=DEFAULT_TARGET, help="the bound to reach (default: %(default)s)"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--plot", metavar="OUT", help="draw the bounds together to OUT.png, OUT.svg or OUT.pdf")


def run(arguments: Namespace) -> int:
    request = Request(arguments.file, settings=read_settings(arguments), timeout=arguments.timeout)
    target = read_target(arguments.target)
    picture = None if arguments.plot is None else figure_format(arguments.plot, has_report=False)
    if picture:
        check_destination(arguments.plot, [arguments.file])
    with Supervisor() as supervisor:
        problem, reports = reports_by_method(request, target, lambda requests: run_all(supervisor, requests))
    found = Comparison.of(problem.source, target, reports, any(random.rows for random in problem.randoms))
    print(found.to_json() if arguments.json else found.text(shutil.get_terminal_size((120, 24)).columns).rstrip())
    if picture:
        from lyapsym.simulate import ranking

        check_destination(arguments.plot, [file.path for file in problem.data_files])
        write_whole(arguments.plot, ranking.render(found, picture))
    return PROVED if found.rows else UNKNOWN
