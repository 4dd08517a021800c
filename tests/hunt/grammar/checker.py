"""The checker, kept warm in a process of its own and hurried, so that a spec costs a tenth of a second.

It is the product's own worker, with three changes. Its clock is CPU time, so a busy machine decides as much as an idle
one. The prover's stages run in place, where the product starts children. And each stage is cut short.
"""

import gc
import json
import os
import pkgutil
import signal
import subprocess
import sys
import time
import traceback
from dataclasses import asdict, replace
from fractions import Fraction
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

_SHARE_OF_A_STAGE, _SPECS_IN_A_LIFE = 1 / 5, 400
_NOT_NEEDED = ("lyapsym.__main__", "lyapsym.editors", "lyapsym.simulate", "lyapsym.commands")


class Checker:
    """`root` is the checkout whose `lyapsym` is asked."""

    def __init__(self, root=None):
        paths = [str(root or Path(__file__).parents[3]), os.environ.get("PYTHONPATH", "")]
        settings = {"PYTHONPATH": os.pathsep.join(paths), "PYTHONHASHSEED": "0", "OPENBLAS_NUM_THREADS": "1"}
        self._process = subprocess.Popen(
            [sys.executable, "-P", __file__], stdin=-1, stdout=-1, env=os.environ | settings, text=True
        )

    def __call__(self, text, files, seconds):
        """The report as plain data, or a `refusal`, a `fault` or nothing. Each has the `seconds` that it took."""
        print(json.dumps([text, files, seconds]), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.communicate()


class _StageOver(BaseException):
    pass


class _SpecOver(BaseException):
    pass


def _interrupt(exception):
    def handler(*_):
        raise exception

    return handler


class _InPlace:
    """Stands in for a child of the prover."""

    seconds = 0

    def __init__(self, _, inbox):
        self._inbox = inbox

    def send(self, message):
        from lyapsym.prove.stages import UNDECIDED

        (subject, task), answer = message, UNDECIDED
        is_dear = getattr(getattr(task, "effort", None), "name", "") in ("NORMAL", "FULL")
        try:
            if not is_dear or self.seconds > 0.5:
                signal.setitimer(signal.ITIMER_PROF, self.seconds, 0.05)
                try:
                    answer = task.run(subject)
                finally:
                    signal.setitimer(signal.ITIMER_PROF, 0)
        except _StageOver:
            pass
        self._inbox.put((self, answer))

    def kill(self):
        pass


def _report(text, files, seconds):
    from lyapsym.job import Job
    from lyapsym.language.problem import SpecError
    from lyapsym.language.reader import parse_problem
    from lyapsym.report.model import Report
    from lyapsym.running import worker

    reports, _InPlace.seconds = [Report("hunt")], seconds * _SHARE_OF_A_STAGE

    def analyse(job):
        if hasattr(worker, "_answer"):
            return worker._answer(job, lambda message: reports.append(message[0]))
        old = import_module("lyapsym.theory.analysis")  # Before 0.2.
        return old.analyse(job, import_module("lyapsym.prove.prover").Prover(), lambda found, _: reports.append(found))

    try:
        with TemporaryDirectory() as folder:
            for name, content in files.items():
                Path(folder, name).write_bytes(content.encode())
            problem = parse_problem(text, "hunt", Path(folder))
        signal.setitimer(signal.ITIMER_VIRTUAL, 1.3 * seconds, 0.05)
        try:
            reports.append(analyse(Job(problem, time.time() + seconds)))
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    except SpecError as error:
        return {"refusal": error.message}
    except (_SpecOver, _StageOver):
        pass
    except Exception:  # noqa: BLE001  It is a finding.
        trace = traceback.format_exc()
        return {} if "_StageOver" in trace or "_SpecOver" in trace else {"fault": trace[-1500:]}
    return asdict(replace(reports[-1], checks=tuple(replace(check, steps=()) for check in reports[-1].checks)))


def _serve(replies):
    """Native code that ignores the clocks is ended by the limit on CPU time."""
    import resource

    for _ in range(_SPECS_IN_A_LIFE):
        if not (line := sys.stdin.readline()):
            os._exit(0)
        (text, files, seconds), began = json.loads(line), time.process_time()
        resource.setrlimit(resource.RLIMIT_CPU, (int(began + 2 * seconds + 1.5), resource.RLIM_INFINITY))
        answer = _report(text, files, seconds) | {"seconds": time.process_time() - began}
        print(
            json.dumps(answer, default=lambda x: str(x) if isinstance(x, Fraction) else None), file=replies, flush=True
        )
    os._exit(1)


def _main():
    """Everything is imported first, as an import must not be interrupted. A worker that ends is forked anew."""
    import resource

    import lyapsym

    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for module in pkgutil.walk_packages(lyapsym.__path__, "lyapsym."):
        if not module.name.startswith(_NOT_NEEDED):
            import_module(module.name)
    for name in ("scipy.optimize", "scipy.integrate", "scipy.linalg", "scipy.sparse", "scipy.special"):
        import_module(name)
    import_module("lyapsym.prove.prover").Child = _InPlace
    time.time = time.monotonic = time.process_time
    signal.signal(signal.SIGPROF, _interrupt(_StageOver))
    signal.signal(signal.SIGVTALRM, _interrupt(_SpecOver))
    gc.set_threshold(200_000)
    sys.unraisablehook = id  # An interruption may land in a destructor.
    _report("var x\nrandom e ~ normal\nf(x) = x^2 + e*x\nPhi(x) = F\n", {}, 20)
    while True:
        if not os.fork():
            _serve(replies)
        status = os.waitstatus_to_exitcode(os.wait()[1])
        if status == 0:
            return
        if status != 1:
            ended = {} if status == -signal.SIGXCPU else {"fault": f"the process ended with status {status}"}
            print(json.dumps(ended | {"seconds": 2}), file=replies, flush=True)


if __name__ == "__main__":
    _main()
