"""Options that several subcommands take."""

from argparse import ArgumentParser, Namespace

from lyapsym.language.problem import SpecError
from lyapsym.running.request import DEFAULT_TIMEOUT


def add_spec_options(parser: ArgumentParser, each: str = "file") -> None:
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="fix a param, a size, T, delta or Phi0; may be repeated",
    )
    parser.add_argument(
        "--timeout",
        type=float,
        default=DEFAULT_TIMEOUT,
        metavar="SECONDS",
        help=f"the time limit for each {each}; what is undecided by then is unknown (default: %(default)g)",
    )


def add_method_option(parser: ArgumentParser) -> None:
    parser.add_argument("--method", metavar="NAME", help="use this method of the library; see `lyapsym methods`")


def read_settings(arguments: Namespace) -> dict[str, str]:
    settings: dict[str, str] = {}
    for setting in arguments.set:
        name, _, value = (part.strip() for part in setting.partition("="))
        if not name or not value:
            raise SpecError(f"--set takes NAME=VALUE, not {setting!r}", hint="for example --set T=1000")
        if settings.setdefault(name, value) != value:
            raise SpecError(f"--set gives {name!r} two values, {settings[name]!r} and {value!r}")
    return settings
