#!/usr/bin/env python3
"""Checks every command's CSV against the answers recorded in this folder's .txt files.

    golden_test.py PROGRAM [--record]

A case is a line that starts with "$", followed by the CSV that it printed, or by "exit 2" if it was
refused. Every recorded column must keep its text; new columns are allowed. After a deliberate
change to the model, --record writes the new answers, and the diff shows what moved.
"""

import csv
import shlex
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
PROSE_COLUMNS = {"meaning", "error"}  # may be reworded, but not lost


def answer(program, command):
    words = [program, *shlex.split(command), "--format", "csv"]
    done = subprocess.run(words, cwd=FOLDER.parents[1], capture_output=True, text=True, check=False)
    return done.stdout if done.returncode == 0 else f"exit {done.returncode}\n"


def differences(recorded, actual):
    if recorded.startswith("exit") or actual.startswith("exit"):
        return [] if recorded == actual else [f"{recorded[:40]!r} became {actual[:40]!r}"]
    before, after = (list(csv.DictReader(text.splitlines())) for text in (recorded, actual))
    if len(before) != len(after):
        return [f"{len(before)} rows became {len(after)}"]
    return [
        f"row {number}, {column}: {cell!r} became {new.get(column)!r}"
        for number, (old, new) in enumerate(zip(before, after), 1)
        for column, cell in old.items()
        if cell != new.get(column) and not (column in PROSE_COLUMNS and cell and new.get(column))
    ]


def main():
    program = Path(sys.argv[1]).resolve()
    failures = 0
    for path in sorted(FOLDER.glob("*.txt")):
        cases = [case.partition("\n") for case in ("\n" + path.read_text()).split("\n$ ")[1:]]
        answers = [answer(program, command) for command, _, _ in cases]
        if "--record" in sys.argv:
            path.write_text("".join(f"$ {case[0]}\n{text}" for case, text in zip(cases, answers)))
            continue
        for (command, _, recorded), actual in zip(cases, answers):
            if found := differences(recorded.rstrip("\n") + "\n", actual):
                failures += 1
                print(f"{path.name}: {command}", *found[:12], sep="\n    ")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
