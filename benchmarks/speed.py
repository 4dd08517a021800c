"""Times each feature through the command and the Python API, on generated inputs from small to large.

python benchmarks/speed.py [--only WORD] [--timeout SECONDS]
"""

import argparse
import math
import multiprocessing
import os
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import lyapsym

ROOT = Path(__file__).parents[1]
COMMAND = [str(Path(sys.executable).with_name("lyapsym"))]
VERDICTS = {0: "proved", 1: "refuted", 2: "bad input", 3: "unknown"}


def tree_megabytes(pid: int) -> float:
    """Of a process and its descendants, with shared pages split between them. Linux only."""
    try:
        folder = Path(f"/proc/{pid}")
        own = next(int(line.split()[1]) for line in (folder / "smaps_rollup").open() if line.startswith("Pss:"))
        children = [
            int(child) for task in (folder / "task").iterdir() for child in (task / "children").read_text().split()
        ]
    except (OSError, StopIteration):
        return 0
    return own / 1024 + sum(map(tree_megabytes, children))


def timed(command: list[str]) -> tuple[float, int]:
    began = time.perf_counter()
    status = subprocess.run(command, capture_output=True).returncode
    return time.perf_counter() - began, status


def api_seconds(call: Callable[[], object]) -> float:
    """In a fork, whose worker is warm but has decided no goal yet."""
    receiver, sender = multiprocessing.Pipe()

    def measure() -> None:
        lyapsym.check_text("var y\nF(y) = y^6 + y^2\nstart y = 3")
        began = time.perf_counter()
        call()
        sender.send(time.perf_counter() - began)

    process = multiprocessing.get_context("fork").Process(target=measure)
    process.start()
    process.join()
    return receiver.recv() if receiver.poll() else math.nan


def peak_megabytes(command: list[str]) -> float:
    peak = 0.0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, tree_megabytes(process.pid))
            time.sleep(0.02)
    return peak


def median_seconds(command: list[str], runs: int = 3) -> float:
    return statistics.median(timed(command)[0] for _ in range(runs))


def chain(size: int, declared: bool) -> str:
    terms = f"w[1]^2 + sum(i = 1..{size - 1}, (w[i + 1] - w[i]/2)^2)"
    spec = f"var w : vector({size})\nF(w) = {terms}\nstart w = {[1] * size}\n"
    return spec + "Phi(w) = norm(w)^2/2\ng(z) = 2*z\n" * declared


def separable(size: int) -> str:
    loss = f"F(w) = sum(i = 1..{size}, w[i]^2 + w[i]^4/i)"
    return f"var w : vector({size})\n{loss}\nPhi(w) = norm(w)^2/2\ng(z) = 2*z\nstart w = {[1] * size}\n"


def of_degree(degree: int) -> str:
    loss = f"F(x, y) = x^2 + y^2 + (x - 2*y)^{degree}/9"
    return f"var x, y\n{loss}\nR(x, y, t) = F(x, y)*exp(-2*t)\ng(z) = z\nstart x = 1, y = 1\n"


def logistic(rows: int, folder: Path) -> str:
    draw = random.Random(rows)
    lines = [",".join([*(f"{draw.gauss(0, 1):.3f}" for _ in range(10)), draw.choice(["1", "-1"])]) for _ in range(rows)]
    (folder / f"{rows}.csv").write_text("\n".join(lines))
    return (
        f'var w : vector(10)\nrandom a : vector(10), y ~ rows("{rows}.csv")\nminimum unknown\n'
        f"f(w) = log(1 + exp(-y*dot(a, w))) + norm(w)^2/20\nstart w = {[0] * 10}\n"
    )


def specs(folder: Path) -> Iterator[tuple[str, str]]:
    yield from ((f"quadratic, {n} variables", chain(n, True)) for n in (2, 10, 50, 100, 200))
    yield from ((f"quartic, {n} variables", separable(n)) for n in (2, 10, 50, 100))
    yield from ((f"search, {n} variables", chain(n, False)) for n in (2, 10, 50))
    yield from ((f"degree {k}", of_degree(k)) for k in (2, 6, 12))
    yield from ((f"logistic, {n} rows", logistic(n, folder)) for n in (10, 200, 2_000, 10_000))
    for name in ("convex-smooth", "phase-retrieval", *(path.stem for path in sorted(ROOT.glob("catalog/matrix-sq*")))):
        yield name, (ROOT / "catalog" / f"{name}.lyp").read_text(encoding="utf-8")


def start_up(folder: Path) -> None:
    (folder / "broken.lyp").write_text("var x\nF(x) = (x\n")
    core = [[*COMMAND, "check", str(path)] for path in sorted(ROOT.glob("tests/cases/core/*.lyp"))]
    rounds = [
        {
            "import sympy": median_seconds([sys.executable, "-c", "import sympy"]),
            "--help": median_seconds([*COMMAND, "--help"]),
            "a syntax error": median_seconds([*COMMAND, "check", str(folder / "broken.lyp")]),
            "median core spec, --json": median_seconds([*command, "--json"]),
            "median core spec, text": median_seconds(command),
        }
        for command in core  # In turn, so that a drift of the machine's speed touches all alike.
    ]
    rows = {name: statistics.median(times[name] for times in rounds) for name in rounds[0]}
    for name, seconds in rows.items():
        print(f"{name:32} {seconds:6.2f} s {seconds / rows['import sympy']:6.2f} x import sympy")
    print(f"{'median core spec, memory':32} {statistics.median(map(peak_megabytes, core)):6.0f} MB")


def sizes(folder: Path, only: str, timeout: float) -> None:
    print(f"{'':32} {'command':>8} {'API':>8} {'certify':>8} {'verify':>8} {'memory':>9}")
    for name, text in specs(folder):
        if only in name:
            (path := folder / "spec.lyp").write_text(text, encoding="utf-8")
            command = [*COMMAND, "check", str(path), "--timeout", str(timeout)]
            seconds, status = timed(command)
            warm = api_seconds(partial(lyapsym.check, path, timeout=timeout))
            certifying = timed([*command, "--certificate", evidence := str(folder / "evidence.json")])[0]
            verifying = timed([*COMMAND, "verify", str(path), evidence])[0]
            times = " ".join(f"{each:6.2f} s" for each in (seconds, warm, certifying, verifying))
            print(f"{name:32} {times} {peak_megabytes(command):6.0f} MB  {VERDICTS[status]}", flush=True)


def check_each(paths: list[str]) -> None:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lyapsym.check, paths))


def features(folder: Path) -> None:
    well, evidence = str(ROOT / "catalog/double-well.lyp"), str(folder / "evidence.json")
    for k in range(200):
        (folder / f"many-{k}.lyp").write_text(f"var x\nF(x) = x^2 + {k + 1}*x^4\nPhi(x) = x^2\ng(z) = z\nstart x = 1\n")
    many = [str(folder / f"many-{k}.lyp") for k in range(200)]
    retrieval = str(ROOT / "catalog/phase-retrieval.lyp")
    rows = {
        **{f"{n} files": (["check", *many[:n]], partial(check_each, many[:n])) for n in (1, 20, 200)},
        **{
            f"--format {name}": (["check", well, "--format", name], lambda name=name: lyapsym.check(well).render(name))
            for name in ("text", "latex", "html")
        },
        "--target": (["check", many[0], "--target", "1e-6"], partial(lyapsym.check, many[0], target="1e-6")),
        "--certificate": (["check", well, "--certificate", evidence], partial(lyapsym.check, well, certify=True)),
        "verify": (["verify", well, evidence], partial(lyapsym.verify, well, evidence)),
        "simulate": (["simulate", well], partial(lyapsym.simulate_spec, well)),
        "simulate, d = 100": (
            ["simulate", retrieval, "--set", "d=100", "--steps", "10000", "--runs", "100"],
            partial(lyapsym.simulate_spec, retrieval, settings={"d": 100}, steps=10_000, runs=100),
        ),
    }
    print(f"{'':32} {'command':>8} {'API':>8}")
    for name, (arguments, call) in rows.items():
        seconds, status = timed([*COMMAND, *arguments])
        print(f"{name:32} {seconds:6.2f} s {api_seconds(call):6.2f} s  exit {status}", flush=True)
    print(f"{'--watch, a small edit':32} {watch_seconds(folder):6.2f} s")


def watch_seconds(folder: Path) -> float:
    """The median time from saving a changed constant to the next report."""
    path, delays = folder / "watched.lyp", []
    spec = "var x\nF(x) = x^2 + x^4\nR(x, t) = F(x)*exp(-4*t)\ng(z) = z\nstart x = 1\npsi(z) = {}*z + 16*z^2\n"
    path.write_text(spec.format(16))
    with subprocess.Popen(
        [*COMMAND, "check", "--watch", "--json", str(path)], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        process.stdout.readline()
        for constant in range(17, 24):
            time.sleep(0.3)
            path.write_text(spec.format(constant))
            began = time.perf_counter()
            process.stdout.readline()
            delays.append(time.perf_counter() - began)
        process.send_signal(signal.SIGINT)
    return statistics.median(delays)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", default="", help="`start-up`, `features`, or a word of a spec's name")
    parser.add_argument("--timeout", type=float, default=60)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if arguments.only in ("", "start-up"):
            start_up(Path(name))
        if arguments.only in ("", "features"):
            features(Path(name))
        if arguments.only not in ("start-up", "features"):
            sizes(Path(name), arguments.only, arguments.timeout)


if __name__ == "__main__":
    main()
