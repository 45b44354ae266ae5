# shellcheck shell=bash disable=SC2016,SC2154
# What comes from published runs, rates and profiles: the record that answers quote, and sections of the
# README and docs/accuracy.md. update-docs sources it.

scored_runs=$build/scored-runs.csv

serving_record() { scripts/published-serving | scripts/serving_record.py; }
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
section_serving_accuracy() { run_table Kind,Models kind set <"$scored_runs"; }
section_serving_by_model() { run_table Model,Engine model impl <"$scored_runs"; }
section_serving_drafts() { validate_runs speculative --rows | run_table Model,Engine model impl; }
section_serving_arrivals() {
  "$warpline" validate ../shared/serving/traces/sglang_*.jsonl --hw h200 --model llama3-70b --tp 4 \
    --rows --format csv 2>/dev/null |
    pick input_len,arrival_rate,measured_ttft_ms,ttft_ms,measured_itl_ms,itl_ms |
    awk -F, '{ printf "%d,%d,%.0f,%.0f,%.1f,%.1f\n", $1, $2, $3, $4, $5, $6 }' |
    markdown 'Mean prompt,Requests a second,Median TTFT (ms),Model,Median ITL (ms),Model'
}
section_steady_accuracy() {
  grep -E '^(model|llama)' studies/accuracy/serving.csv | pick hw,dtype,runs,tpot_median_pct,ttft_bias_pct |
    markdown 'GPU,Type,Runs,Median TPOT error,Median TTFT bias'
}

section_headline() {
  scores family rows,held_out_rows,held_out_mape_pct "${corpus[@]}" | awk -F, '
    NR > 1 { rows += $1; held_out += $2; error += $2 * $3 }
    END { print "| Prediction | Compared with | Error |\n|---|---|---|"
          printf "| One kernel | %d,%03d measured times | %.1f%% on average, on shapes that no fit saw |\n",
            rows / 1000, rows % 1000, error / held_out }'
  run_table Kind kind <"$scored_runs" | awk -F ' [|] ' '
    NR > 2 { kind = substr($1, 3); runs += $2; tpot[kind] = $3; ttft[kind] = $5 }
    END { medians = "A median %.0f%% for dense models, %.0f%% with experts, and %.0f%% disaggregated |\n"
          printf "| Serving: time per output token (TPOT) | %d,%03d published runs | " medians,
            runs / 1000, runs % 1000, tpot["dense"], tpot["moe"], tpot["disaggregated"]
          printf "| Serving: time to first token (TTFT) | The same runs | " medians,
            ttft["dense"], ttft["moe"], ttft["disaggregated"] }'
  training_headline
}

section_published() {
  local mean=(scores op 'rows,mape_pct,bias_pct' -)
  {
    echo titles
    echo "The papers,$(scripts/published-attention | grep -v cudnn_frontend | "${mean[@]}" | tail -n 1)"
    echo "cuDNN's own benchmark,$(scripts/published-attention | grep -E '^op,|cudnn_frontend' | "${mean[@]}" | tail -n 1)"
  } | markdown Source,Rates,Mean,Bias
}

section_traces() {
  local trace
  {
    echo titles
    for trace in bert_small qwen1.5_0.5b; do
      scores op op,rows,mape_pct,median_pct,bias_pct "../shared/files/torch-trace/h100_$trace.json.gz" 2>/dev/null |
        sed "1d; s/^/$trace,/"
    done
  } | markdown Trace,Operation,Shapes,Mean,Median,Bias
}

# Every other size of the log.
section_nccl_logs() {
  awk 'BEGIN { print "kind,gpus,bytes,measured_us" } !/^#/ && sizes++ % 2 == 0 { print "all_reduce,16," $1 "," $6 }' \
    ../shared/files/nccl-tests/b200_16gpu_allreduce_trimmed.log |
    "$warpline" predict - --hw b200 | pick bytes,measured_us,time_us | awk -F, '
      NR > 1 { size = size "," $1 / 2 ^ 20; measured = measured sprintf(",%.0f", $2); model = model sprintf(",%.0f", $3) }
      END { print "MiB" size "\nMeasured (us)" measured "\nPredicted (us)" model }' | markdown '&'
}
