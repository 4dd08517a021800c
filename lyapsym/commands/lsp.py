"""Serve an editor over standard input and output, by the Language Server Protocol.

Errors and verdicts appear at their lines when a spec is opened or saved. Hovering shows the guarantees, and a proved
repair is offered as a quick fix.
"""

from argparse import ArgumentParser, Namespace
from importlib.util import find_spec

from lyapsym.language.problem import SpecError
from lyapsym.running.request import Request
from lyapsym.running.supervisor import Supervisor


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--timeout", type=float, default=20, metavar="SECONDS", help="for each check (default: 20)")
    parser.add_argument("--stdio", action="store_true", help="changes nothing; some editors always pass it")


def run(arguments: Namespace) -> int:
    if find_spec("pygls") is None:
        raise SpecError("the language server needs pygls", hint="install lyapsym with its extra `lsp`")
    from lyapsym.editors.server import Server

    timeout = Request("", timeout=arguments.timeout).timeout  # A bad one is refused now, and not at the first save.
    with Supervisor() as supervisor:
        server = Server(supervisor, timeout)
        server.start_io()
        server.abandon()
    return 0
