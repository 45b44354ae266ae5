#!/usr/bin/env python3
"""Groups the output of `validate --rows` on serving runs, for docs/accuracy.md.

Usage: serving_tables.py HELD_OUT_MODELS COLUMN... The column `set` says if a run's model is held out.
"""

import csv
import sys
from collections import defaultdict
from statistics import median

Run = dict[str, str]


def errors_of(runs: list[Run], column: str) -> list[str]:
    errors = [float(run[column]) for run in runs if run[column]]
    return [f"{median(map(abs, errors)):.1f}", f"{round(median(errors)):+d}"] if errors else ["", ""]


def main() -> None:
    held_out = sys.argv[1].split(",")
    groups: dict[tuple[str, ...], list[Run]] = defaultdict(list)
    for run in csv.DictReader(sys.stdin):
        run["set"] = "held out" if run["model"] in held_out else "fitted to"
        groups[tuple(run[column] for column in sys.argv[2:])].append(run)
    print("titles")
    for labels, runs in sorted(groups.items()):
        answered = sum(not run["error"] for run in runs)
        count = str(answered) if answered == len(runs) else f"{answered} of {len(runs)}"
        figures = errors_of(runs, "tpot_error_pct") + errors_of(runs, "ttft_error_pct")
        print(",".join([*labels, count, *figures]))


if __name__ == "__main__":
    main()
