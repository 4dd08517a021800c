"""Writes results without ever leaving half a file, or replacing an input."""

import os
import shutil
import stat
from collections.abc import Iterable
from pathlib import Path

from lyapsym.language.problem import SpecError

_MOST_LINKS = 40


def check_destination(path: str, inputs: Iterable[str]) -> None:
    """Refuses, before any long work, a path that cannot or must not be written."""
    destination = os.path.realpath(path)
    if os.path.isdir(destination) or path.endswith(os.sep):
        raise SpecError(f"cannot write {path!r}: it is a folder")
    if not os.path.isdir(os.path.dirname(destination)):
        raise SpecError(f"cannot write {path!r}: its folder does not exist")
    if (descriptor := _descriptor(path)) is not None and not os.get_inheritable(descriptor):
        raise SpecError(f"cannot write {path!r}: the command was given no such stream")
    if _is_read_only(path):
        raise SpecError(f"cannot write {path!r}: it is read-only", hint="choose another name")
    for other in inputs:
        are_present = os.path.isfile(path) and os.path.isfile(other)
        if destination == os.path.realpath(other) or (are_present and os.path.samefile(path, other)):
            raise SpecError(f"cannot write {path!r}: this run also uses that file", hint="choose another name")


def write_whole(path: str, content: bytes) -> None:
    check_destination(path, ())
    try:
        if (descriptor := _descriptor(path)) is not None:
            with open(descriptor, "wb", closefd=False) as stream:  # Opening it anew would lose what `>>` appends to.
                stream.write(content)
        elif os.path.exists(path) and not os.path.isfile(path):
            Path(path).write_bytes(content)  # A device or a pipe is written to, never replaced.
        else:
            _replace(Path(os.path.realpath(path)), content)
    except OSError as error:
        raise SpecError(f"cannot write {path!r}: {error.strerror}") from error


def _is_read_only(path: str) -> bool:
    """Whether the file is marked read-only. Replacing it would not fail by itself, nor would the superuser's write."""
    if not os.path.isfile(path) or _descriptor(path) is not None:
        return False
    return not (os.access(path, os.W_OK) and os.stat(path).st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH))


def _descriptor(path: str) -> int | None:
    """The open stream that a path such as /dev/stdout or /dev/fd/3 stands for."""
    for _ in range(_MOST_LINKS):
        folder, name = os.path.split(path)
        if name.isdecimal() and os.path.realpath(folder) == os.path.realpath("/dev/fd"):
            return int(name) if os.path.exists(path) else None
        if not os.path.islink(path):
            break
        path = os.path.join(folder, os.readlink(path))
    return None


def _replace(destination: Path, content: bytes) -> None:
    draft = destination.with_name(f".lyapsym-{os.urandom(6).hex()}")
    try:
        draft.write_bytes(content)
        if destination.exists():
            shutil.copymode(destination, draft)
        draft.replace(destination)
    finally:
        draft.unlink(missing_ok=True)
