"""Hunts wrong answers: checks generated specs, and has the judge in tests/hunt attack each report. See docs/hunt.md.

    python -m benchmarks.hunt --specs 20000

Outcomes are logged as they come, so a second run tries the faulty seeds again and goes on where the first stopped.
Faulty specs are saved beside the log.
"""

import argparse
import json
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tests.hunt.grammar.checker import Checker
from tests.hunt.grammar.trial import KINDS, generated, tried

Record = dict[str, Any]
_COLUMNS = ("specs", "refused", "proved", "refuted", "unknown", "guarantees", "faulty", "seconds")
_FAMILY_SECONDS = 5
_TOO_NEW = re.compile("refused: (unknown function|no statement starts with|only F has classes)")
"""An earlier release is not at fault for lacking a part of the language."""


def _counts(records: list[Record]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for record in records:
        guarantees = sum(count for kind, count in record["tally"].items() if kind.endswith("guarantees"))
        counts.update(record["verdicts"], specs=1, guarantees=guarantees, faulty=bool(record["faults"]))
        counts.update(seconds=record["seconds"])
    return counts


def _print_tally(records: list[Record]) -> None:
    print(f"{'kind':24}", *(f"{column:>10}" for column in _COLUMNS))
    for kind in (*sorted({record["kind"] for record in records}), "all"):
        counts = _counts([record for record in records if kind in (record["kind"], "all")])
        print(f"{kind:24}", *(f"{round(counts[column]):10}" for column in _COLUMNS))
    for heading, key in (("Judged", "tally"), ("Beyond the judge", "skipped")):
        total = sum((Counter(record[key]) for record in records), Counter[str]())
        print(f"\n{heading}", *(f"{count:8} {kind}" for kind, count in total.most_common()), sep="\n")


def _save(seed: int, faults: list[str], text: str, files: dict[str, str], folder: Path) -> None:
    for name, content in files.items():
        text = text.replace(name, f"{seed}-{name}")
        (folder / f"{seed}-{name}").write_bytes(content.encode())
    comments = "".join(f"# {line}\n" for fault in faults for line in fault.splitlines())
    (folder / f"{seed}.lyp").write_text(comments + text, encoding="utf-8")
    print(folder / f"{seed}.lyp", faults[0].splitlines()[-1], flush=True)


@contextmanager
def _trials(options: argparse.Namespace) -> Iterator[Callable[[int], tuple[Record, str, dict[str, str]]]]:
    """From a seed to its outcome, its spec and its data files."""

    def of_a_family(seed: int) -> tuple[Record, str, dict[str, str]]:
        from tests.hunt.trial import trial

        outcome = max(trial(seed, options.patience * _FAMILY_SECONDS), key=lambda each: len(each.faults))
        record = {key: getattr(outcome, key) for key in ("faults", "tally", "skipped", "seconds")}
        record |= {"kind": outcome.family, "verdicts": Counter(outcome.verdicts.values())}
        return record, outcome.text, {}

    def of_the_grammar(seed: int) -> tuple[Record, str, dict[str, str]]:
        began = time.process_time()
        case = generated(seed, options.kind)
        record = tried(case, checker, options.patience)
        record["seconds"] = round(record["seconds"] + time.process_time() - began, 3)
        if options.checkout:
            record["faults"] = [fault for fault in record["faults"] if not _TOO_NEW.search(fault)]
        return record, case.typed, case.files

    if options.families:
        yield of_a_family
    else:
        with Checker(options.checkout) as checker:
            yield of_the_grammar


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--specs", type=int, default=20000, help="how many seeds to try")
    parser.add_argument("--seed", type=int, default=0, help="the first")
    parser.add_argument("--kind", choices=KINDS, help="only this kind of spec")
    parser.add_argument("--patience", type=float, default=1, help="a factor on the checker's time")
    parser.add_argument("--checkout", type=Path, help="another copy of lyapsym to ask, such as an earlier release")
    parser.add_argument("--families", action="store_true", help="draw from the families, and not from the grammar")
    parser.add_argument("--folder", type=Path, default=Path("build/hunt"), help="for the log and the faulty specs")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    run = {name: str(getattr(options, name)) for name in ("kind", "patience", "checkout", "families")}
    seeds = range(options.seed, options.seed + options.specs)
    with (options.folder / "log.jsonl").open("a+", encoding="utf-8") as log, _trials(options) as trial:
        log.seek(0)
        records = {record["seed"]: record for record in map(json.loads, log) if record["run"] == run}
        for seed in (seed for seed in seeds if seed not in records or records[seed]["faults"]):
            record, text, files = trial(seed)
            records[seed] = {"seed": seed, "run": run, **record}
            print(json.dumps(records[seed]), file=log, flush=True)
            (options.folder / f"{seed}.lyp").unlink(missing_ok=True)
            if record["faults"]:
                _save(seed, record["faults"], text, files, options.folder)
    _print_tally([records[seed] for seed in seeds])
    return int(any(records[seed]["faults"] for seed in seeds))


if __name__ == "__main__":
    raise SystemExit(main())
