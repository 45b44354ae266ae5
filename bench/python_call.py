#!/usr/bin/env python3
"""Times a Python call of gemm beside a point of a sweep: python_call.py build/warpline.

Run it with PYTHONPATH=build/python. It exits 1 if a call costs more than 15 points.
"""

import subprocess
import sys
import timeit
from collections.abc import Callable

import warpline

MOST_POINTS = 15
CALLS = 2000
POINTS = 100_000


def least_us(work: Callable[[], object], count: int) -> float:
    return min(timeit.repeat(work, number=1, repeat=7)) / count * 1e6


def sweep() -> None:
    axes = ["--hw", "h100", "--m", f"1:{POINTS}", "--n", "8192", "--k", "8192"]
    words = [sys.argv[1], "sweep", "gemm", *axes, "--jobs", "1"]
    subprocess.run(words, stdout=subprocess.DEVNULL, check=True)


def calls() -> None:
    for m in range(1, POINTS, POINTS // CALLS):
        warpline.gemm(hw="h100", m=m, n=8192, k=8192)


def calls_that_read_rows() -> None:
    for m in range(1, POINTS, POINTS // CALLS):
        warpline.gemm(hw="h100", m=m, n=8192, k=8192).rows[0]["time_us"]


def main() -> int:
    point = least_us(sweep, POINTS)
    call = least_us(calls, CALLS)
    read = least_us(calls_that_read_rows, CALLS)
    print(f"a point of a sweep     {point:6.1f} us")
    print(f"a call                 {call:6.1f} us, {call / point:.1f} points")
    print(f"a call, with its rows  {read:6.1f} us, {read / point:.1f} points")
    return int(read > MOST_POINTS * point)


if __name__ == "__main__":
    sys.exit(main())
