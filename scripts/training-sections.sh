# shellcheck shell=bash disable=SC2016,SC2154
# The generated sections of the docs on training. update-docs sources it.

section_train() {
  shown train --hw gb200 --model nemotron-h-12b --dtype nvfp4 --seq-len 8192 --batch 736 --dp 32 \
    --micro-batch 1
}
section_numerics() { shown numerics --tensor heavy_tailed; }
section_quantize_keys() { keys_table 'recipes\.quantize\.tiled\.([a-z0-9_.]+)'; }
section_scan_keys() { keys_table 'recipes\.scan\.chunked\.([a-z0-9_.]+)'; }

# megatron_row MODEL NAME RELEASE GPU FLAG...: FP8's rate, and the other types' over it.
megatron_row() {
  {
    awk -F, -v key="$3,$2,DGX-${4^^}" '$1 "," $2 "," $3 == key { rate[$5] = $15 }
      END { printf "%s %s %s ", rate["FP8"], rate["MXFP8"], rate["NVFP4"] }' \
      ../shared/published/nvfp4_training_megatron.csv
    column tflops sweep train --model "$1" --hw "$4" --dtype fp8,mxfp8,nvfp4 --seq-len 8192 \
      --micro-batch 1 "${@:5}"
  } | awk -v row="$1,${4^^}" '{ printf "%s,%.0f,%.0f,%.2f,%.2f,%.2f,%.2f\n", row, $1, $4, $2 / $1, $5 / $4, $3 / $1, $6 / $4 }'
}
section_megatron() {
  local gpu
  {
    echo titles
    for gpu in gb200 gb300; do
      megatron_row llama3-70b LLAMA3_70B 26.04.01 $gpu --tp 2 --dp 8 --batch 256
      megatron_row llama3-405b LLAMA3.1_405B 26.06 $gpu --tp 4 --dp 4 --batch 384
    done
  } | markdown 'Model,GPU,FP8 (TFLOP\/s),Ours,MXFP8 over FP8,Ours,NVFP4 over FP8,Ours'
}

section_break_even() {
  local name
  for name in seq_len speedup_over_bf16 speedup_over_fp8; do
    column $name sweep examples/nvfp4_break_even.toml
  done | awk 'BEGIN { split("Tokens,Over BF16,Over FP8", label, ",") }
    { row = label[NR]; for (i = 1; i <= NF; i++) row = row sprintf(NR > 1 ? " | %.2f" : " | %d", $i)
      print "| " row " |" }
    NR == 1 { for (i = 0; i <= NF; i++) printf "|---"; print "|" }'
}

section_b200_b300() {
  local gpu
  {
    echo titles
    for gpu in b200 b300; do
      column step_ms sweep examples/nvfp4_b200_b300.toml --hw $gpu |
        awk -v gpu=${gpu^^} '{ printf "%s,%.0f,%.0f,%.0f,%.0f\n", gpu, $1, $2, $3, $4 }'
    done
  } | markdown 'Step (ms),BF16,FP8,MXFP8,NVFP4'
}
