"""Hunts wrong answers: checks generated specs, and has the oracle in tests/hunt judge each report.

    python -m benchmarks.hunt --specs 5000

Outcomes are logged as they come, so a second run tries the faulty specs again and goes on where the first stopped.
Faulty specs are saved beside the log.
"""

import argparse
import json
from collections import Counter
from pathlib import Path
from typing import Any

from tests.hunt.trial import DATA_FILE, FAMILIES, GRAMMAR, trial

Record = dict[str, Any]
_COLUMNS = ("specs", "proved", "refuted", "unknown", "guarantees", "faults")
_GRACE = 1


def _counts(records: list[Record]) -> Counter[str]:
    counts = Counter(verdict for record in records for verdict in record["verdicts"].values())
    for record in records:
        guarantees = sum(count for kind, count in record["tally"].items() if kind.endswith("guarantees"))
        counts.update(specs=1, guarantees=guarantees, faults=len(record["faults"]))
    return counts


def _print_tally(records: list[Record]) -> None:
    print(f"{'family':24}", *(f"{column:>10}" for column in _COLUMNS))
    for family in (
        *(name for name in (*FAMILIES, GRAMMAR) if any(record["family"] == name for record in records)),
        "all",
    ):
        counts = _counts([record for record in records if family in (record["family"], "all")])
        print(f"{family:24}", *(f"{counts[column]:10}" for column in _COLUMNS))
    for heading, key in (("Judged", "tally"), ("Beyond the oracle", "skipped")):
        total = sum((Counter(record[key]) for record in records), Counter[str]())
        print(f"\n{heading}", *(f"{count:8} {kind}" for kind, count in total.most_common()), sep="\n")


def _settled(records: list[Record]) -> list[Record]:
    """The latest outcomes of each seed, unless one of them is faulty."""
    latest: dict[int, list[Record]] = {}
    for record in records:
        earlier = latest[record["seed"]] if record["is_restated"] else []
        latest[record["seed"]] = [*earlier, record]
    return [record for group in latest.values() if not any(x["faults"] for x in group) for record in group]


def _save_faults(record: Record, folder: Path) -> None:
    comments = "".join(f"# {line}\n" for fault in record["faults"] for line in fault.splitlines())
    path = folder / f"{record['seed']}{'-restated' * record['is_restated']}.lyp"
    path.write_text(comments + record["text"].replace(DATA_FILE, f"{path.stem}.csv"), encoding="utf-8")
    if record["csv"]:
        path.with_suffix(".csv").write_bytes(record["csv"].encode())
    print(path, record["faults"][0], flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--specs", type=int, default=5000, help="how many to have checked, restatements included")
    parser.add_argument("--seed", type=int, default=0, help="that of the first spec; each next one adds 1")
    parser.add_argument("--timeout", type=float, default=5, help="seconds for each spec")
    parser.add_argument("--folder", type=Path, default=Path("build/hunt"), help="for the log and the faulty specs")
    parser.add_argument("--family", choices=[*FAMILIES, GRAMMAR], metavar="NAME", help="one family, or `grammar`")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    with (options.folder / f"{options.family or 'from'}-{options.seed}.jsonl").open("a+", encoding="utf-8") as log:
        log.seek(0)
        records = _settled([json.loads(line) for line in log])
        seed = options.seed
        done = {record["seed"] for record in records}
        while len(records) < options.specs:
            for outcome in () if seed in done else trial(seed, options.timeout, options.family):
                if outcome.seconds > options.timeout + _GRACE:
                    outcome.faults.append(f"the time limit is overrun, at {outcome.seconds:.1f} s")
                records.append({"seed": seed, **vars(outcome)})
                print(json.dumps(records[-1]), file=log, flush=True)
                if outcome.faults:
                    _save_faults(records[-1], options.folder)
            seed += 1
    _print_tally(records)
    return int(any(record["faults"] for record in records))


if __name__ == "__main__":
    raise SystemExit(main())
