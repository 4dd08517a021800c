"""Loads the two modules of scipy that Clarabel calls. All of `scipy.linalg` takes twenty times as long."""

import sys
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path

import scipy


def _load(name: str) -> None:
    """Where this fails, Clarabel imports it in the usual way."""
    spec = PathFinder.find_spec(name, [str(Path(folder, "linalg")) for folder in scipy.__path__])
    if spec and spec.loader and name not in sys.modules:
        with suppress(ImportError):
            spec.loader.exec_module(module := module_from_spec(spec))
            sys.modules[name] = module


_load("scipy.linalg.cython_blas")
_load("scipy.linalg.cython_lapack")
