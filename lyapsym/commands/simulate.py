"""Check a spec, run gradient flow, GD and SGD at the proved steps, and set what happens beside each bound.

Whatever --set leaves open is picked from the seed, and printed.

examples:
  lyapsym simulate bowl.lyp
  lyapsym simulate phase-retrieval.lyp --set d=100 --steps 10000
  lyapsym simulate bowl.lyp --plot bowl.pdf

exit status: that of `check`, or 4 if the runs break a proved bound, which is a fault in lyapsym
"""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import closing

from lyapsym.commands.files import check_destination, write_whole
from lyapsym.commands.options import add_method_option, add_spec_options, read_settings
from lyapsym.commands.outcomes import run_all, status_of
from lyapsym.commands.progress import StatusLine
from lyapsym.language.errors import harmless
from lyapsym.language.problem import SpecError
from lyapsym.running.request import Request
from lyapsym.running.supervisor import Supervisor
from lyapsym.simulate.drawing import figure_format
from lyapsym.simulate.plan import DEFAULT_RUNS, DEFAULT_STEPS

BROKEN_BOUND = 4


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a spec file")
    add_spec_options(parser)
    add_method_option(parser)
    parser.add_argument("--steps", type=int, metavar="T", help=f"steps of GD and SGD (default: {DEFAULT_STEPS})")
    parser.add_argument("--runs", type=int, default=DEFAULT_RUNS, help="runs of SGD (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0, help="for the picked values and the noise (default: 0)")
    parser.add_argument("--json", action="store_true", help="print one JSON object, with the whole curves")
    parser.add_argument(
        "--plot", metavar="OUT", help="draw a figure to OUT.png, OUT.svg or OUT.pdf, or put it in the report OUT.html"
    )


def run(arguments: Namespace) -> int:
    from lyapsym.running.simulation import prepared

    picture = None if arguments.plot is None else figure_format(arguments.plot)
    asked = Request(
        arguments.file,
        settings=read_settings(arguments),
        timeout=arguments.timeout,
        method=arguments.method,
        explain=picture == "html",
    )
    request, problem, plan = prepared(asked, arguments.steps, arguments.runs, arguments.seed)
    if picture:
        check_destination(arguments.plot, [arguments.file, *(file.path for file in problem.data_files)])
    with Supervisor() as supervisor:
        (report,) = run_all(supervisor, [request])
    if isinstance(report, SpecError):
        raise report
    from lyapsym.simulate import captions, json_output, text_output  # Late, so that bad input does not wait for numpy.
    from lyapsym.simulate.experiment import run_experiment

    with closing(StatusLine()) as status_line:
        simulation = run_experiment(problem, report, plan, status_line.show)
    text = json_output.render(simulation) if arguments.json else text_output.render(simulation, sys.stdout)
    print(text, end="", flush=True)
    for curve in simulation.broken:
        print(f"lyapsym: fault in lyapsym: {harmless(captions.fault(simulation, curve))}", file=sys.stderr)
    if picture:
        from lyapsym.simulate import figure

        write_whole(arguments.plot, figure.render(simulation, picture))
    return BROKEN_BOUND if simulation.broken else status_of(report)
