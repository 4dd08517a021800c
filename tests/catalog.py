"""The shipped specs, each checked once for all the tests that need its report."""

from functools import cache

import lyapsym
from lyapsym.resources import CATALOG

NAMES = sorted(path.stem for path in CATALOG.glob("*.lyp"))
METHOD_NAMES = [name for name in NAMES if "\nshow " in (CATALOG / f"{name}.lyp").read_text(encoding="utf-8")]
PATIENCE = 600


def path_of(name):
    return CATALOG / f"{name}.lyp"


@cache
def report_of(name):
    return lyapsym.check(path_of(name), timeout=PATIENCE, certify=True)
