#!/usr/bin/env python3
"""Times a Python call of gemm beside a point of a sweep: python_call.py build/warpline.

Run it with PYTHONPATH=build/python. It exits 1 if a call costs more than 15 points. All times are
processor times, and the least of several rounds, so other work on the machine matters little.
"""

import resource
import subprocess
import sys
import time
from collections.abc import Callable

import warpline

MOST_POINTS = 15
CALLS = 2000
POINTS = 100_000
ROUNDS = 7
SIZES = range(1, POINTS, POINTS // CALLS)


def processor_seconds() -> float:
    """Of this process, and of the children that it has waited for."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def microseconds_each(work: Callable[[], object], count: int) -> float:
    start = processor_seconds()
    work()
    return (processor_seconds() - start) / count * 1e6


def sweep() -> None:
    axes = ["--hw", "h100", "--m", f"1:{POINTS}", "--n", "8192", "--k", "8192"]
    words = [sys.argv[1], "sweep", "gemm", *axes, "--jobs", "1"]
    subprocess.run(words, stdout=subprocess.DEVNULL, check=True)


def calls() -> None:
    for m in SIZES:
        warpline.gemm(hw="h100", m=m, n=8192, k=8192)


def calls_that_read_rows() -> None:
    for m in SIZES:
        warpline.gemm(hw="h100", m=m, n=8192, k=8192).rows[0]["time_us"]


def calls_that_change_the_gpu() -> None:
    for m in SIZES:
        settings = {"dram.bandwidth": f"{1 + m / POINTS}x"}
        warpline.gemm(hw="h100", m=m, n=8192, k=8192, set=settings).rows[0]["time_us"]


def main() -> int:
    loops = {
        "a call": calls,
        "a call, reading its rows": calls_that_read_rows,
        "the same, with set=": calls_that_change_the_gpu,
    }
    rounds = [
        [microseconds_each(sweep, POINTS), *(microseconds_each(f, CALLS) for f in loops.values())]
        for _ in range(ROUNDS)
    ]
    point, *costs = map(min, zip(*rounds, strict=True))
    print(f"{'a point of a sweep':<26}{point:6.1f} us")
    for label, cost in zip(loops, costs, strict=True):
        print(f"{label:<26}{cost:6.1f} us, {cost / point:.1f} points")
    return int(max(costs) > MOST_POINTS * point)


if __name__ == "__main__":
    sys.exit(main())
