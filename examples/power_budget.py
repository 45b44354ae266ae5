#!/usr/bin/env python3
"""Which mix of tensor cores, DRAM bandwidth and clock serves a layer best within a power budget?

Needs `pip install . scipy`. SciPy proposes changes to an H100, and warpline times each design.
The GPU's own power limit is lifted, so that nothing throttles: the design itself must keep every
kernel within the budget.
"""

import argparse
from collections.abc import Iterable
from functools import cache

import warpline
from scipy import optimize  # type: ignore[import-untyped, import-not-found, unused-ignore]

# The least and the most of each value, as a factor of the H100's.
BOUNDS = {"tensor.rate": (0.5, 2.0), "dram.bandwidth": (0.5, 2.0), "clock.max": (0.5, 1.0)}

# Llama 3 70B's gate and up projection: one prompt of 4096 tokens, and 16 decode steps of 32.
WORK = [(4096, 1), (32, 16)]


def predict(settings: dict[str, str]) -> tuple[float, float]:
    """The time of all the work in microseconds, and the power of its hungriest kernel in watts."""
    time, power = 0.0, 0.0
    for tokens, calls in WORK:
        result = warpline.gemm(hw="h100", m=tokens, n=57344, k=8192, sustained=True, set=settings)
        time += calls * result.rows[0]["time_us"]
        power = max(power, result.rows[0]["power_w"])
    return time, power


@cache  # SciPy asks for a design's time and its power separately
def design(*factors: float) -> tuple[float, float]:
    settings = {key: f"{factor}x" for key, factor in zip(BOUNDS, factors, strict=True)}
    return predict(settings | {"power.limit": "10x"})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--budget", type=float, default=700, help="watts (default 700)")
    budget = parser.parse_args().budget

    def time_of(factors: Iterable[float]) -> float:
        return design(*factors)[0]

    def power_of(factors: Iterable[float]) -> float:
        return design(*factors)[1]

    # Tiles and waves make steps in the time, which would mislead a search that follows gradients.
    best = optimize.differential_evolution(
        time_of,
        list(BOUNDS.values()),
        constraints=optimize.NonlinearConstraint(power_of, 0, budget),
        maxiter=40,
        polish=False,
        seed=0,
    )
    time, power = design(*best.x)
    if power > budget:
        raise SystemExit(f"No design within these bounds stays under {budget:g} W.")

    stock, _ = predict({"power.limit": f"{budget}W"})
    print(f"An H100 that throttles at {budget:g} W takes {stock:.0f} us. The best design has")
    for key, factor in zip(BOUNDS, best.x, strict=True):
        print(f"  {key:<15} {factor:.2f}x")
    print(f"and takes {time:.0f} us: {stock / time:.2f}x as fast, at {power:.0f} W.")


if __name__ == "__main__":
    main()
