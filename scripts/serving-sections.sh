# shellcheck shell=bash disable=SC2016,SC2154
# The generated sections of the docs on experts, serving and transfers. update-docs sources it.

section_experts_accuracy() { score_table hw,impl,dtype GPU,Recipe,Type "$silicon/experts.csv"; }
section_experts_by_gpu() { score_table hw GPU "$silicon/experts.csv"; }
section_transfer_accuracy() {
  score_table op,impl,hw Operation,Recipe,GPU "$silicon"/{collective,exchange}.csv \
    "$silicon"/more/{all_reduce,exchange,exchange_normal}.csv
}
section_collective_keys() {
  keys_table 'recipes\.collective\.nccl\.([a-z0-9_.]+)' | grep -v '^| .ll' | sed 's/^| .simple\./| `PROTOCOL./'
}
section_exchange_keys() {
  keys_table 'recipes\.exchange\.deepep_ll\.([a-z0-9_.]+)' | grep -v '^| .combine' |
    sed 's/^| .dispatch\./| `PHASE./'
}
section_experts_keys() { keys_table 'recipes\.experts\.cutlass\.([a-z0-9_.]+)'; }
section_engine_keys() { keys_table 'recipes\.engine\.vllm\.([a-z0-9_.]+)'; }
section_engine_costs() {
  local cost
  for cost in titles step request launch arrival arrival_token reply; do
    echo "\`$cost\`,$(sed -nE "s/^$cost = \{ value = \"([^\"]+).*/\1/p" \
      workloads/recipes/engine/{vllm,sglang,trtllm}.toml | paste -sd,)"
  done | markdown 'Fitted host cost,`vllm`,`sglang`,`trtllm`'
}
section_moe() {
  shown moe --hw b200 --model deepseek-v3 --gpus 16 --batch 256 --replication 1.5 --load zipf
}
section_serve() {
  shown serve --hw h200 --model llama3-70b --tp 4 --dtype fp8 --engine vllm --input-len 1024 \
    --output-len 1024 --length-spread 0.1 --concurrency 64
}
section_pareto() {
  shown serve --hw b200 --model qwen3-235b-a22b --gpus 8 --engine sglang --input-len 1024 \
    --output-len 2048 --max-tpot 12ms
}

# column NAME ARGUMENT...: that column of a command's CSV, on one line.
column() {
  "$warpline" "${@:2}" --format csv 2>/dev/null | pick "$1" | sed 1d | paste -s -d ' '
}

section_nccl_logs() {
  local gpus
  for gpus in 8 16; do
    awk -v gpus=$gpus 'BEGIN { print "kind,gpus,bytes,measured_us" }
      !/^#/ { print "all_reduce," gpus "," $1 "," $6 }' \
      "../shared/files/nccl-tests/b200_${gpus}gpu_allreduce_trimmed.log" |
      "$warpline" predict - --hw b200 | pick gpus,bytes,measured_us,time_us | sed 1d
  done | awk -F, 'BEGIN { print "titles" }
    { cell[$2] = cell[$2] sprintf(",%.0f,%.0f", $3, $4); if ($1 == 8) size[++n] = $2 }
    END { for (i = 1; i <= n; i++) print size[i] / 2 ^ 20 cell[size[i]] }' |
    markdown 'MiB,8 GPUs measured (us),Model,16 GPUs measured (us),Model'
}

section_steady_accuracy() {
  grep -E '^(model|llama)' studies/accuracy/serving.csv | pick hw,dtype,runs,tpot_median_pct,ttft_bias_pct |
    markdown 'GPU,Type,Runs,Median TPOT error,Median TTFT bias'
}

# validate_runs runs|speculative FLAG...
validate_runs() {
  scripts/published-runs "$1" >"$build/published-$1.csv"
  "$warpline" validate "$build/published-$1.csv" --format csv "${@:2}" 2>/dev/null
}
serving_runs_record() { validate_runs runs --record; }
# run_table TITLES COLUMN...: of the scored runs on standard input.
run_table() {
  scripts/serving_tables.py "$(paste -sd, <(grep '^[A-Za-z]' hw/fitted/held_out_models.txt))" "${@:2}" |
    markdown "$1,Runs,TPOT error,TPOT bias,TTFT error,TTFT bias"
}
section_serving_accuracy() {
  validate_runs runs --rows >"$build/scored-runs.csv"
  run_table Kind,Models kind set <"$build/scored-runs.csv"
}
section_serving_by_model() { run_table Model,Engine model impl <"$build/scored-runs.csv"; }
section_serving_others() {
  validate_runs speculative --rows | run_table 'With drafts,Engine' model impl
  echo
  "$warpline" validate ../shared/serving/traces/sglang_*.jsonl --hw h200 --model llama3-70b --tp 4 \
    --rows --format csv 2>/dev/null |
    pick input_len,arrival_rate,measured_ttft_ms,ttft_ms,measured_itl_ms,itl_ms |
    awk -F, '{ printf "%d,%d,%.0f,%.0f,%.1f,%.1f\n", $1, $2, $3, $4, $5, $6 }' |
    markdown 'Mean prompt,Requests a second,Median TTFT (ms),Model,Median ITL (ms),Model'
}

# for_paper_setups FUNCTION: calls it with a row's first cells, and the flags of that setup.
for_paper_setups() {
  local loads=../shared/files/expert-load replication
  echo titles
  for replication in 1.125 1.25 1.5; do
    "$1" "Qwen3-235B,$replication" --hw b200 --model qwen3-235b-a22b --gpus 8 \
      --replication $replication --load zipf --skew 0.6
  done
  for replication in 1.125 1.25 1.5; do
    "$1" "DeepSeek-V3,$replication" --hw b200 --set nvlink.domain=16 --model deepseek-v3 --gpus 16 \
      --replication $replication --load $loads/deepseek_v3_sglang_decode_in2000out100.json
  done
}

active_experts_row() {
  local batch row=$1
  for batch in 64 1024; do
    row+=$(column max_active_experts moe "${@:2}" --batch $batch --policy eplb,metro,optimal |
      awk '{ printf ",%.1f,%.1f,%.1f", $1, $2, $3 }')
  done
  echo "$row"
}
section_metro_experts() {
  for_paper_setups active_experts_row |
    markdown 'Model,Replication,Batch 64: `eplb`,`metro`,`optimal`,Batch 1024: `eplb`,`metro`,`optimal`'
}

latency_row() {
  local batch row=$1
  for batch in 64 256 1024; do
    row+=$(column tpot_ms moe "${@:2}" --batch $batch --policy eplb,metro,fastest |
      awk '{ printf ",%.1f (%.1f)", 100 * (1 - $2 / $1), 100 * (1 - $3 / $1) }')
  done
  echo "$row"
}
section_metro_latency() {
  for_paper_setups latency_row | markdown 'Model,Replication,Batch 64,Batch 256,Batch 1024'
}

gain_cell() {
  column tpot_ms moe "${@:2}" --batch 1024 "${changes[@]}" |
    awk '{ printf "%.1f\n", 100 * (1 - $2 / $1) }'
}
# assumption_row NAME FLAG...: the gain at batch 1024, for each of the paper's setups in turn.
assumption_row() {
  local changes=("${@:2}")
  echo "$1,$(for_paper_setups gain_cell | sed 1d | paste -sd,)"
}
section_metro_assumptions() {
  local both=(--policy 'eplb,metro') slower
  {
    echo titles
    assumption_row 'As above' "${both[@]}"
    assumption_row 'Both policies all-gather' "${both[@]}" --dispatch all_gather
    assumption_row 'Both all-gather and routing is free' --policy eplb,optimal_free --dispatch all_gather
    for slower in 0.5 0.25 0.1; do
      assumption_row "\`dram.bandwidth=${slower}x\`" "${both[@]}" --set "dram.bandwidth=${slower}x"
    done
    assumption_row 'The last with a context of 256' "${both[@]}" --set dram.bandwidth=0.1x --context 256
  } | markdown 'With,Qwen3-235B: 1.125,1.25,1.5,DeepSeek-V3: 1.125,1.25,1.5'
}

# The target is EPLB's own TPOT for 256 users.
throughput_row() {
  local row=$1 users target policy best=()
  local serve=(serve "${@:2}" --tp 1 --engine vllm --input-len 1024 --output-len 2048
    --length-spread 0.1 --requests-per-user 3)
  for users in 256 1024; do
    row+=$(column total_tokens_per_s sweep "${serve[@]}" --concurrency $users --policy eplb,metro |
      awk '{ printf ",%+.1f%%", 100 * ($2 / $1 - 1) }')
  done
  serve+=(--prefill false --ep "$(column used_gpus "${serve[@]}" --concurrency 1)")
  target=$(column tpot_ms "${serve[@]}" --concurrency 256)
  for policy in eplb metro; do
    best+=("$(column output_tokens_per_s sweep "${serve[@]}" --policy $policy \
      --max-tpot "$(awk "BEGIN { print $target * 1.0001 }")ms")")
  done
  echo "$row,$(awk "BEGIN { printf \"%.2fx\", ${best[1]} / ${best[0]} }")"
}
section_metro_throughput() {
  for_paper_setups throughput_row |
    markdown 'Model,Replication,With prefill: 256 users,1024 users,Decode alone at equal TPOT'
}
