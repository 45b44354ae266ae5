# shellcheck shell=bash disable=SC2016,SC2154
# The record that answers quote, and the generated sections of docs/accuracy.md. update-docs sources it.

corpus=("$silicon" "$silicon"/more/*_pcie.csv)
engine_files=("$silicon"/more/{all_reduce,exchange,exchange_normal,experts,experts_4bit,gemm_int}.csv
  "$silicon"/more/{linear_attention,scan,sparse_attention,sparse_attention_module}.csv)
gemm_files=("$silicon"/{gemm,more/gemm_pcie}.csv)

[[ -d $reference ]] || engine_files=() # scripts/fetch-corpus does not rebuild these

kernel_record() { "$warpline" validate "${corpus[@]}" "${engine_files[@]}" --record --format csv; }
# speedup_scores COLUMNS: from H100 to H200 and to B200.
speedup_scores() {
  "$warpline" validate "$silicon" --speedup-over h100 --format csv | pick "$1" |
    awk 'NR == 1 || /(^|,)[hb]200,/'
}
speedup_record() { speedup_scores family,base,hw,pairs,mape_pct,p90_pct; }
serving_record() { scripts/published-serving | scripts/serving_record.py; }

families=(gemm quantised_gemm prefill decode mla_decode experts collective exchange)
family_titles='BF16 GEMM,FP8 and FP4 GEMM,Prefill,Decode,MLA decode,Experts,Collectives,Exchange'

# by_gpu_and_family COLUMN LAST_COLUMN: a row for each GPU, with a cell for each family and then one
# for the GPU as a whole.
by_gpu_and_family() {
  {
    scores hw,family "hw,family,$1" "${corpus[@]}"
    scores hw "hw,family,$2" "${corpus[@]}"
  } | awk -F, -v families="${families[*]} all" -v percent="$([[ $2 == *_pct ]] && echo 1)" '
    $1 != "hw" { if (!($1 in seen)) order[++gpus] = seen[$1] = $1
                 cell[$1, $2] = $3 ($2 != "all" || percent ? "%" : "") }
    END { print "titles"
          count = split(families, kinds, " ")
          for (i = 1; i <= gpus; i++) {
            row = toupper(order[i])
            gsub(/_/, " ", row)
            for (k = 1; k <= count; k++) row = row "," cell[order[i], kinds[k]]
            print row } }'
}

section_headline() {
  by_gpu_and_family held_out_mape_pct fitted_constants | markdown "GPU,$family_titles,Fitted constants"
}
section_fitted_total() {
  echo "The built-in hardware and recipe files hold $(scores op total_fitted_constants | tail -n 1) fitted constants in all."
}
section_engine_kernels() {
  ((${#engine_files[@]} == 0)) || score_table op,impl,hw Operation,Recipe,GPU "${engine_files[@]}"
}
section_precision() { score_table hw,precision GPU,Types "${gemm_files[@]}"; }
section_recipes() { score_table hw,impl,dtype GPU,Recipe,Type "${gemm_files[@]}"; }
section_sizes() { score_table size 'Measured time' "$silicon/gemm.csv"; }
section_pcie_attention() {
  score_table hw,impl,regime GPU,Recipe,Kind "$silicon"/more/attention_*_pcie.csv
}

section_coverage() {
  {
    scores family family,held_out_rows,in_interval_pct "${corpus[@]}"
    "$warpline" validate "${corpus[@]}" --rows --format csv |
      pick held_out,measured_us,time_low_us,time_high_us | awk -F, '
        $1 == "true" && $3 != "" { rows++; inside += $2 >= $3 && $2 <= $4 }
        END { printf "all,%d,%.1f\n", rows, 100 * inside / rows }'
  } | markdown 'Family,Held-out rows,Inside the interval (%)'
}
section_coverage_by_gpu() {
  by_gpu_and_family in_interval_pct in_interval_pct | markdown "GPU,$family_titles,All"
}

section_speedup_error() {
  speedup_scores hw,family,pairs,measured_speedup,mape_pct,held_out_mape_pct,p90_pct,bias_pct,roofline_mape_pct |
    markdown 'From H100 to,Family,Shapes,Measured speed-up,Mean,Held-out mean,p90,Bias,Roofline mean'
}

section_datasheets() {
  awk -F, 'NR == FNR { now[$1, $2, $3] = $4; next } { print $0 "," now[$1, $2, $3] }' \
    <(scores op,hw,impl op,hw,impl,held_out_mape_pct "$silicon"/more/*_pcie.csv) \
    studies/accuracy/datasheets.csv |
    markdown 'Operation,GPU,Recipe,Rows,Mean,Median,p90,Bias,Roofline mean,Held-out mean today'
}
