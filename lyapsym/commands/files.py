"""Writes results without ever leaving half a file, or replacing an input."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from lyapsym.language.problem import SpecError


def check_destination(path: str, inputs: Iterable[str]) -> None:
    """Refuses, before any long work, a path that cannot or must not be written."""
    destination = os.path.realpath(path)
    if os.path.isdir(destination) or path.endswith(os.sep):
        raise SpecError(f"cannot write {path!r}: it is a folder")
    if not os.path.isdir(os.path.dirname(destination)):
        raise SpecError(f"cannot write {path!r}: its folder does not exist")
    for other in inputs:
        are_present = os.path.isfile(path) and os.path.isfile(other)
        if destination == os.path.realpath(other) or (are_present and os.path.samefile(path, other)):
            raise SpecError(f"cannot write {path!r}: this run also uses that file", hint="choose another name")


def write_whole(path: str, content: bytes) -> None:
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            Path(path).write_bytes(content)  # A device or a pipe is written to, never replaced.
        else:
            _replace(Path(os.path.realpath(path)), content)
    except OSError as error:
        raise SpecError(f"cannot write {path!r}: {error.strerror}") from error


def _replace(destination: Path, content: bytes) -> None:
    draft = destination.with_name(f".lyapsym-{os.urandom(6).hex()}")
    try:
        draft.write_bytes(content)
        if destination.exists():
            shutil.copymode(destination, draft)
        draft.replace(destination)
    finally:
        draft.unlink(missing_ok=True)
