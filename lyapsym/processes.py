"""Child interpreters that can be killed at any moment.

A child is a fresh interpreter, neither forked nor started by `multiprocessing`, so it behaves the same on every
platform, in a notebook and in a script with no `__main__` guard. Messages are pickled over its standard streams.
"""

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from importlib import import_module
from types import TracebackType
from typing import IO, Any

Receive = Callable[[], Any]
Send = Callable[[Any], None]

_BOOT = "import sys; sys.path[:] = sys.argv[2:]; from lyapsym.processes import _serve; _serve(sys.argv[1])"
_CHILD_ENVIRONMENT = {"PYTHONHASHSEED": "0", "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
_PR_SET_PDEATHSIG = 1


class Ended:
    """The last message from a child: it has exited, crashed or been killed."""

    def __init__(self, reason: str = "") -> None:
        self.reason = reason


class Child:
    """Runs `module:function` as `function(receive, send)`. What it sends reaches `inbox` as (child, message)."""

    def __init__(self, target: str, inbox: "queue.SimpleQueue[tuple[Child, Any]]") -> None:
        self._outbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        started: queue.SimpleQueue[subprocess.Popen[bytes] | OSError] = queue.SimpleQueue()
        threading.Thread(target=self._attend, args=(target, started, inbox), daemon=True).start()
        process = started.get()
        if isinstance(process, OSError):
            raise process
        self._process = process
        threading.Thread(target=self._write, daemon=True).start()

    def send(self, message: Any) -> None:
        """Queues a message for the child. It never blocks, so a stuck child cannot hold its parent past a deadline."""
        self._outbox.put(pickle.dumps(message))

    @property
    def memory(self) -> int:
        """The bytes of memory that the child holds now, or 0 on a system without /proc."""
        with contextlib.suppress(OSError), open(f"/proc/{self._process.pid}/statm") as pages:
            return int(pages.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        return 0

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        self._outbox.put(b"")

    def _write(self) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError), self._process.stdin as stream:
            while data := self._outbox.get():
                stream.write(data)
                stream.flush()

    def _attend(
        self, target: str, started: "queue.SimpleQueue[Any]", inbox: "queue.SimpleQueue[tuple[Child, Any]]"
    ) -> None:
        """Starts the child and relays its messages, in one thread, as Linux kills a child when its starter ends."""
        package_parent = os.path.dirname(os.path.dirname(__file__))
        try:
            process = subprocess.Popen(
                [sys.executable, "-P", "-c", _BOOT, target, *filter(None, sys.path), package_parent],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=None if os.environ.get("LYAPSYM_DEBUG") else subprocess.DEVNULL,
                env=os.environ | _CHILD_ENVIRONMENT,
            )
        except OSError as error:
            started.put(error)
            return
        started.put(process)
        assert process.stdout
        last_words = None
        with process.stdout as stream:
            for message in _messages(stream):
                if isinstance(message, Ended):
                    last_words = message
                else:
                    inbox.put((self, message))
        process.kill()
        inbox.put((self, last_words or Ended(f"the process ended with status {process.wait()}")))


def _messages(stream: IO[bytes]) -> Iterator[Any]:
    with contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            yield pickle.load(stream)


def _serve(target: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the top process, whose exit ends the rest.
    if sys.platform == "linux":
        import ctypes

        # Native code that holds the interpreter lock would keep `listen` from seeing the parent go.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # A library that prints must not corrupt the messages.
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def listen() -> None:
        for request in _messages(sys.stdin.buffer):
            requests.put(request)
        os._exit(0)

    def send(message: Any) -> None:
        replies.write(pickle.dumps(message))
        replies.flush()

    def crash(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        try:
            sys.__excepthook__(kind, error, trace)
            send(Ended(f"{kind.__name__}: {error}"))
        finally:
            os._exit(1)  # An orderly exit would wait on `listen`, which holds standard input.

    sys.excepthook = crash
    threading.excepthook = lambda fault: crash(fault.exc_type, fault.exc_value or Exception(), fault.exc_traceback)
    module, function = target.split(":")
    serve = getattr(import_module(module), function)
    threading.Thread(target=listen, daemon=True).start()
    serve(requests.get, send)
    os._exit(0)
