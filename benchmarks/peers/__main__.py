"""Sets lyapsym's bounds for methods beside those of PEPit and AutoLyap.

The counts need neither peer, as each spec holds PEPit's figure. A bound below that figure gives exit status 1.

  python -m benchmarks.peers
  python -m benchmarks.peers --python VENV_WITH_BOTH_PEERS/bin/python
"""

import argparse
import subprocess
import sys

from benchmarks.peers import coverage, timing


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", help="only the specs with one of these in their path")
    parser.add_argument("--timeout", type=float, default=20, help="seconds for each bound (default: 20)")
    parser.add_argument("--python", help="a Python that has PEPit and AutoLyap, to time them too")
    parser.add_argument("--repeats", type=int, default=5, help="of each timing but the sweep (default: 5)")
    parser.add_argument("--only-times", action="store_true", help="leave out the counts")
    arguments = parser.parse_args()
    if arguments.only_times and not arguments.python:
        parser.error("--only-times needs --python")
    if arguments.python and not has_peers(arguments.python):
        parser.error(f"{arguments.python} cannot import PEPit and autolyap")
    if not (paths := coverage.specs(arguments.names)):
        parser.error("no spec has such a name")
    is_sound = arguments.only_times or coverage.report(paths, arguments.timeout)
    if arguments.python:
        print()
        timing.report(arguments.python, arguments.repeats)
    return 0 if is_sound else 1


def has_peers(python: str) -> bool:
    try:
        return not subprocess.run([python, "-c", "import PEPit, autolyap"], capture_output=True).returncode
    except OSError:
        return False


sys.exit(main())
