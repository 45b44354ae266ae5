#!/usr/bin/env python3
"""Moves the recipe constants of a file that `calibrate` wrote into the built-in recipes.

Usage: write_fitted.py FITTED.toml [SECTION]. A constant goes under the recipe's [SECTION], such as
wgmma, if it stands there, and otherwise replaces the value that holds for every GPU.
"""

import re
import sys
from pathlib import Path

RECIPES = Path(__file__).resolve().parent.parent / "workloads" / "recipes"
FITTED = re.compile(r"recipes\.(\w+)\.(\w+)\.([\w.]+) = \{ value = ([^,]+),")
CONSTANT = re.compile(r"([\w.]+) = \{ value = ([^,]+),")


def lines_by_key(lines: list[str]) -> dict[str, int]:
    places = {}
    table = ""
    for number, line in enumerate(lines):
        if header := re.match(r"\[+([\w.]+)\]", line):
            table = header[1] + "."
        elif constant := CONSTANT.match(line):
            places[table + constant[1]] = number
    return places


def write_constant(path: Path, keys: list[str], value: str) -> None:
    lines = path.read_text().splitlines(keepends=True)
    places = lines_by_key(lines)
    number = next((places[key] for key in keys if key in places), None)
    if number is None:
        sys.exit(f"{path} has no {keys[-1]} to replace")
    lines[number] = CONSTANT.sub(rf"\1 = {{ value = {value},", lines[number], count=1)
    path.write_text("".join(lines))


def main() -> None:
    sections = [section + "." for section in sys.argv[2:]] + [""]
    for kind, recipe, key, value in FITTED.findall(Path(sys.argv[1]).read_text()):
        keys = [section + key for section in sections]
        write_constant(RECIPES / kind / f"{recipe}.toml", keys, value)


if __name__ == "__main__":
    main()
