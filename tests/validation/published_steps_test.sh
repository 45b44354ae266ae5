#!/usr/bin/env bash
# Every published training step is answered, and no source's error grows.
set -euo pipefail
warpline=$1
steps=$(dirname "$0")/../../../shared/training/runs.csv
[[ -f $steps ]] || exit 77

"$warpline" validate "$steps" --by source --format csv | awk -F, '
  BEGIN { split("simumax 6 calculon 6 llm_foundry 9 megatron_bridge 10 torchtitan 6 ultrascale 13", words, " ")
          for (i = 1; i in words; i += 2) most[words[i]] = words[i + 1] }
  { print }
  NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i; next }
  $at["answered"] != $at["rows"] || $at["median_pct"] > most[$at["source"]] + 0 { failed = 1 }
  $at["source"] == "simumax" && $at["memory_median_pct"] > 4 { failed = 1 }
  END { exit failed || NR != 7 }'
