#!/usr/bin/env python3
"""Prints a table of docs/reference.md: `hardware WARPLINE` or `inseparable`."""

import csv
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
GPUS = ["a100", "h100", "b200", "l40s", "rtx_pro_6000"]


def print_table(titles: list[str], rows: list[list[str]]) -> None:
    print("| " + " | ".join(titles) + " |")
    print("|---" * len(titles) + "|")
    for row in rows:
        print("| " + " | ".join(row) + " |")


def hardware(warpline: str) -> None:
    """Each hardware key that is fitted on some GPU, with its value on all of them."""
    values = {}
    for gpu in GPUS:
        command = [warpline, "hw", "show", gpu, "--format", "csv"]
        shown = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        values[gpu] = {row["key"]: row for row in csv.DictReader(shown.splitlines())}

    def cell(row: dict[str, str]) -> str:
        text = f"{float(row['value']):.3g} {row['unit']}".strip()
        return text if row["status"] == "fitted" else f"({text})"

    keys = [
        key
        for key in values[GPUS[0]]
        if key != "l2.bandwidth"  # it follows l2.sm_bandwidth
        and any(values[gpu].get(key, {}).get("status") == "fitted" for gpu in GPUS)
    ]
    rows = [[f"`{key}`", *(cell(values[gpu][key]) for gpu in GPUS)] for key in keys]
    print_table(["Key", *GPUS], rows)


def inseparable() -> None:
    """The sets in the notes that scripts/refit recorded from calibrate."""
    sets: dict[str, set[tuple[str, ...]]] = {gpu: set() for gpu in GPUS}
    with open(ROOT / "validation/inseparable.csv", encoding="utf-8") as notes:
        for row in csv.DictReader(notes):
            others = row["note"].partition("not separable from ")[2]
            if others or "barely constrained" in row["note"]:
                keys = [row["key"], *filter(None, others.split(", "))]
                names = (re.sub(r"^recipes\.\w+\.", "", key) for key in keys)
                sets[row["gpu"]].add(tuple(sorted(f"`{name}`" for name in names)))
    rows = [
        [
            gpu,
            "; ".join(" with ".join(members) for members in sorted(found) if len(members) > 1),
            ", ".join(members[0] for members in sorted(found) if len(members) == 1),
        ]
        for gpu, found in sets.items()
    ]
    print_table(["GPU", "Traded for each other", "Barely constrained"], rows)


if __name__ == "__main__":
    if sys.argv[1] == "hardware":
        hardware(sys.argv[2])
    else:
        inseparable()
