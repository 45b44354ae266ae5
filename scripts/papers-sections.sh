# shellcheck shell=bash disable=SC2016,SC2154
# The generated sections of docs/papers.md. update-docs sources it.

llama=(dropout --hw h100 --model llama3-70b --dtype fp8)

# speedups FLAG...: a line for each length, with the overlap's two speed-ups and the exposed share.
speedups() {
  "$warpline" sweep "${llama[@]}" --seq-len 2048:262144:x2 "$@" |
    pick seq_len,speedup_over_sequential,speedup_over_fused,exposed_rng_us,rng_us |
    awk -F, 'NR > 1 { printf "%dK,%.2f,%.2f,%.0f%%\n", $1 / 1024, $2, $3, 100 * $4 / $5 }'
}
section_dropout_lengths() {
  { echo titles && speedups; } | markdown 'Tokens,Over sequential,Over fused,RNG exposed'
}
section_dropout_assumptions() {
  local flags
  {
    echo titles
    for flags in '' '--bits 8' '--rounds 10' '--causal' '--set power.limit=2x' '--set sm.register_bandwidth=2x'; do
      # shellcheck disable=SC2086  # the flags are several words
      echo "${flags:+\`}${flags:-As above}${flags:+\`},$(speedups $flags | sort -s -t, -k2,2r | sed -n 1p | cut -d, -f1-3)"
    done
  } | markdown 'With,Peak at,Over sequential,Over fused'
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

# mean_us ARGUMENT...: the geometric mean of an attention sweep's times.
mean_us() {
  "$warpline" sweep attention --varlen false --heads 16 --head-dim 128 "$@" | pick time_us |
    awk 'NR > 1 { sum += log($1) } END { print exp(sum / (NR - 1)) }'
}

# fa3_row NAME PUBLISHED FLAG...
fa3_row() {
  mean_us --hw h100 --dtype fp16 --batch 4 --q-len 8448 --locked-mhz 1830 --replay-copies 1 \
    --replays 100 "${@:3}" |
    awk -v row="$1,$2" '{ printf "%s,%.0f\n", row, 4 * 4 * 8448 ^ 2 * 128 * 16 / $1 / 1e6 }'
}

section_fa3_ablation() {
  {
    echo titles
    fa3_row 'As it is' 661
    fa3_row '`--overlap-softmax false`' 582 --overlap-softmax false
    fa3_row '`--producer false --softmax serial`' 570 --producer false --softmax serial
  } | markdown 'FlashAttention-3,Paper (TFLOP\/s),Model'
}

# avo_row NAME PUBLISHED 'FLAGS BEFORE' 'FLAGS AFTER': gains without and with a causal mask.
avo_row() {
  local causal flags tokens
  for causal in false true; do
    for flags in "$3" "$4"; do
      for tokens in 4096 8192 16384 32768; do
        # shellcheck disable=SC2086  # the flags are several words
        mean_us --hw b200 --impl avo --q-len $tokens --batch $((32768 / tokens)) --causal $causal $flags
      done
    done
  done | awk -v row="$1,$2" '{ sum[int((NR - 1) / 4)] += log($1) / 4 }
    END { printf "%s,%+.1f and %+.1f\n", row, 100 * (exp(sum[0] - sum[1]) - 1), 100 * (exp(sum[2] - sum[3]) - 1) }'
}

section_avo_ablation() {
  local old='--softmax-registers 192 --correction-registers 80 --producer-registers 48'
  local older="$old --overlap-correction false"
  {
    echo titles
    avo_row 'Branch-free rescale' '+8.1 and +1.6' "$older --rescale conditional" "$older"
    avo_row 'Correction overlaps the MMA' '+1.1 and +0.4' "$older" "$old"
    avo_row 'Registers from 192/80/48 to 184/88/56' '+2.1 and 0' "$old" ''
  } | markdown 'Change,Paper (full and causal),Model'
}

section_quantize_accuracy() {
  scripts/published-quantize | scores hw rows,mape_pct,worst_pct - | markdown Rows,Mean,Worst
}

section_layer_speedups() {
  scripts/published-layers | sed 's/^prequantized/Products alone/; s/^autocast/With quantisation/' |
    markdown 'Timed,Type,Published (ms),Model,Published speed-up,Model,Error of that (%)'
}
