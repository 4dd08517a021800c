"""List the specs that ship with lyapsym, or print one to start from.

example:
  lyapsym catalog NAME > mine.lyp
  lyapsym check mine.lyp
"""

import re
import sys
from argparse import ArgumentParser, Namespace

from lyapsym import resources
from lyapsym.language.errors import suggestion
from lyapsym.language.problem import SpecError

_TITLE = re.compile(r'^title\s+"(.*)"', re.MULTILINE)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="the spec to print")


def run(arguments: Namespace) -> int:
    paths = {path.stem: path for path in resources.CATALOG.glob("*.lyp")}
    if arguments.name is None:
        width = max(map(len, paths), default=0)
        for name in sorted(paths):
            title = _TITLE.search(paths[name].read_text(encoding="utf-8"))
            print(f"{name:<{width}}  {title[1] if title else ''}".rstrip())
        return 0
    name = arguments.name.removesuffix(".lyp")
    if name not in paths:
        hint = suggestion(name, paths) or "`lyapsym catalog` lists them"
        raise SpecError(f"the catalog has no spec named {name!r}", hint=hint)
    sys.stdout.buffer.write(paths[name].read_bytes())
    return 0
