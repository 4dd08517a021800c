"""The `lyapsym` command. Only the chosen subcommand is imported."""

import argparse
import errno
import gc
import io
import os
import signal
import sys
from importlib import import_module
from types import TracebackType
from typing import NoReturn

from lyapsym import __version__

COMMANDS = {
    "check": "prove or refute a spec, and print its step sizes and rates",
    "simulate": "run gradient flow, GD and SGD beside the proved bounds",
    "verify": "re-check a certificate, with no search and no solver",
    "compare": "rank the methods of the library on a spec, by proved work",
    "methods": "list the methods of the library, or print one",
    "catalog": "list the shipped specs, or print one",
    "lsp": "serve verdicts and errors to an editor",
}

_EXAMPLES = """\
examples:
  lyapsym catalog                          list the specs to start from
  lyapsym check bowl.lyp                   the proved step size and rate
  lyapsym check bowl.lyp --target 1e-6     how many steps reach F <= 1e-6
  lyapsym check bowl.lyp -o theorem.tex    a theorem and its proof, for a paper
  lyapsym check --watch bowl.lyp           check again on each save

exit status: 0 all proved, 1 something refuted, 2 bad input, 3 something unknown"""

_ANALYSING = ("check", "verify", "simulate", "compare")
_INTERRUPTED, _CLOSED_PIPE = 130, 141


def _parse(argv: list[str]) -> argparse.Namespace:
    layout = argparse.RawDescriptionHelpFormatter
    if argv and argv[0] in COMMANDS:
        command = import_module(f"lyapsym.commands.{argv[0]}")
        parser = argparse.ArgumentParser(f"lyapsym {argv[0]}", description=command.__doc__, formatter_class=layout)
        command.add_arguments(parser)
        return parser.parse_intermixed_args(argv[1:], argparse.Namespace(run=command.run))
    description = "From a loss to a proved step size and rate for gradient descent and SGD."
    parser = argparse.ArgumentParser("lyapsym", description=description, epilog=_EXAMPLES, formatter_class=layout)
    parser.add_argument("--version", action="version", version=f"lyapsym {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparsers.add_parser(name, help=summary)
    parser.parse_args(argv)
    parser.print_help()
    raise SystemExit(2)


def run(argv: list[str]) -> int:
    """The exit status of `lyapsym ARGV...`."""
    try:
        arguments = _parse(argv)
    except SystemExit as stop:
        return int(stop.code or 0)
    from lyapsym.language.problem import SpecError

    try:
        return arguments.run(arguments)
    except SpecError as error:
        from lyapsym.commands.outcomes import complain

        return complain(error)


def _report_fault(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    if os.environ.get("LYAPSYM_DEBUG"):
        sys.__excepthook__(kind, error, trace)
    print(f"lyapsym: internal error: {error!r}; set LYAPSYM_DEBUG=1 to see where", file=sys.stderr, flush=True)
    os._exit(3)  # Python's own status, 1, would say "refuted".


def _fill_closed_streams() -> None:
    """Opens the null device on each closed standard stream, so that no other file takes its number.

    Writing to a standard output that was closed still fails.
    """
    for name, flags, mode in (("stdin", os.O_RDONLY, "r"), ("stdout", os.O_RDONLY, "w"), ("stderr", os.O_WRONLY, "w")):
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, flags)
            os.set_inheritable(descriptor, True)
            setattr(sys, name, os.fdopen(descriptor, mode, errors="backslashreplace"))


def main() -> NoReturn:
    _fill_closed_streams()
    gc.set_threshold(100_000)  # Start-up makes no garbage worth looking for.
    sys.excepthook = _report_fault
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        if sys.argv[2:] and sys.argv[1] in _ANALYSING and not {"-h", "--help"} & {*sys.argv}:
            import_module("lyapsym.running.launch").start_early(sys.argv[2:])  # Its imports are the longest wait.
        status = run(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = _INTERRUPTED
        if os.name == "posix":  # A shell leaves its loop only if the signal itself ends the command.
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            signal.raise_signal(signal.SIGINT)
    except SystemExit as stop:
        status = int(stop.code or 0)
    except BrokenPipeError:
        status = _CLOSED_PIPE
    except OSError as error:
        cause = "standard output is closed" if error.errno == errno.EBADF else error
        print(f"lyapsym: error: {cause}", file=sys.stderr)
        status = 2
    os._exit(status)  # The workers are dead and the files closed; an orderly exit would wait for blocked readers.
