# shellcheck shell=bash disable=SC2016,SC2154
# The record and the generated sections on training. update-docs sources it.

published_steps=../shared/training/runs.csv

training_runs_record() { "$warpline" validate $published_steps --record --format csv; }

# The steps that no fit saw: those of the held-out models, and of the GPUs that inherit their constants.
held_out_steps() {
  scripts/published-runs training |
    awk -F, -v held_out=",$(paste -sd, <(grep '^[A-Za-z]' hw/fitted/held_out_models.txt))," '
      { count = split($1, path, "/") }
      NR == 1 || $2 !~ /^(a100|h100|b200)$/ || index(held_out, "," path[count] ",")' >"$build/held-out-steps.csv"
  echo "$build/held-out-steps.csv"
}

section_training_accuracy() {
  local framework cool=()
  for framework in megatron megatron_bridge fsdp torchtitan nanotron; do
    cool+=(--set "recipes.framework.$framework.runs_hot=false")
  done
  paste -d, <(scores source source,rows,median_pct,mape_pct,bias_pct $published_steps) \
    <(scores source rows,median_pct "$(held_out_steps)") \
    <(scores source median_pct $published_steps "${cool[@]}") |
    markdown 'Source,Steps,Median,Mean,Bias,Held-out steps,Their median,Median with cool GPUs'
}

section_training_memory() {
  "$warpline" validate $published_steps --by source --format csv | pick source,memory_rows,memory_median_pct |
    awk -F, 'NR == 1 || $2 > 0' | markdown 'Source,Steps,Median error of the memory'
}

training_headline() {
  scores source median_pct "$(held_out_steps)" | sed 1d | sort -n |
    awk -v steps="$(($(wc -l <$published_steps) - 1))" 'NR == 1 { least = $1 }
      END { printf "| A training step | %d published steps | A median of %.0f to %.0f%% for each source, on models and GPUs that no fit saw |\n", steps, least, $1 }'
}

section_training_days() {
  # The command's last words name its output file.
  xargs "$warpline" <<<"${last_command% -o *}" 2>/dev/null | pick dtype,last_bf16,step_ms,memory_gb,days |
    awk -F, 'NR == 1; NR > 1 && !($1 == "fp8" && $2 > 0) { printf "%s,%d,%.0f,%.0f,%.0f\n", $1, $2, $3, $4, $5 }' | markdown '&'
}

# Each type's speed-up over another, in Megatron-Bridge's dense runs and in ours with their layouts.
section_training_types() {
  "$warpline" validate $published_steps --rows --format csv | pick source,model,hw,dtype,measured_step_ms,step_ms |
    awk -F, '
      function ratios(key, type, base) {
        if (!((key, type) in ours && (key, base) in ours)) return ","
        return sprintf("%.2f,%.2f", published[key, base] / published[key, type], ours[key, base] / ours[key, type])
      }
      $1 == "megatron_bridge" && $2 ~ /^llama/ && $3 ~ /^gb/ {
        key = $2 "," toupper($3)
        if (!seen[key]++) keys[++count] = key
        published[key, $4] = $5
        ours[key, $4] = $6
      }
      END { print "titles"
            for (i = 1; i <= count; i++) print keys[i] "," ratios(keys[i], "mxfp8", "fp8") "," ratios(keys[i], "nvfp4", "mxfp8") }' |
    markdown 'Model,GPU,MXFP8 over FP8: published,Ours,NVFP4 over MXFP8: published,Ours'
}

section_training_dropout() {
  "$warpline" sweep train --hw h100 --model llama3-70b --dtype fp8 --seq-len 32K --batch 64 --tp 8 --sp true --pp 8 \
    --dropout none,sequential,fused,overlap --format csv 2>/dev/null | pick dropout,step_ms,activations_gb |
    awk -F, '{ printf "`%s`,%.2f,%.0f\n", $1, $2 / 1e3, $3 }' | markdown 'Dropout,Step (s),Activations of a GPU (GB)'
}
