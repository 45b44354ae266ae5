#!/usr/bin/env python3
"""Summarises the output of scripts/published-serving as studies/accuracy/serving.csv."""

import csv
import sys
from collections import defaultdict
from statistics import median, quantiles

Run = dict[str, str]

# A run's lengths are uniform between this share of the nominal ones and the whole.
SHORTEST = 0.8


def is_tensor_parallel(run: Run) -> bool:
    """The table does not give the layout of the other runs, so they back no answer."""
    return run["model"] == "llama3-70b" or (run["engine"], run["dtype"]) == ("sglang", "fp8_block")


def sizes(runs: list[Run]) -> str:
    def span(*columns: str, shortest: float = 1) -> str:
        values = [sum(int(run[column]) for column in columns) for run in runs]
        return f"{int(shortest * min(values))}:{max(values)}"

    tp = "|".join(map(str, sorted({int(run["tp"]) for run in runs})))
    return (f"tp={tp} dp=1 ep=1 concurrency={span('concurrency')} "
            f"input_len={span('isl', shortest=SHORTEST)} "
            f"output_len={span('osl', shortest=SHORTEST)} "
            f"tokens={span('isl', 'osl', shortest=SHORTEST)}")


def summary(runs: list[Run]) -> str:
    tpot, ttft = ([float(run[time]) / float(run[f"measured_{time}"]) for run in runs]
                  for time in ("tpot_ms", "ttft_ms"))
    low, *_, high = quantiles((1 / ratio for ratio in tpot), n=10)
    return (f"{len(runs)},{100 * median(abs(ratio - 1) for ratio in tpot):.1f},"
            f"{100 * (median(ttft) - 1):.1f},{min(low, 1):.3f},{max(high, 1):.3f},{sizes(runs)}")


def main() -> None:
    groups: dict[str, list[Run]] = defaultdict(list)
    for run in filter(is_tensor_parallel, csv.DictReader(sys.stdin)):
        groups[f"{run['model']},{run['hw']},{run['dtype']}"].append(run)
    print("model,hw,dtype,runs,tpot_median_pct,ttft_bias_pct,ratio_low,ratio_high,sizes")
    for group, runs in sorted(groups.items()):
        print(f"{group},{summary(runs)}")


if __name__ == "__main__":
    main()
