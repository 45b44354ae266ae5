# shellcheck shell=bash disable=SC2016,SC2154
# What comes from the measured kernels: the record that answers quote, and sections of the docs.
# update-docs sources it.

corpus=("$silicon" "$silicon"/more/*_pcie.csv)
engine_files=("$silicon"/more/{all_reduce,exchange,exchange_normal,experts,experts_4bit,gemm_int}.csv
  "$silicon"/more/{linear_attention,scan,sparse_attention,sparse_attention_module}.csv)

[[ -d $reference ]] || engine_files=() # scripts/fetch-corpus does not rebuild these

kernel_record() { "$warpline" validate "${corpus[@]}" "${engine_files[@]}" --record --format csv; }
# speedup_scores COLUMNS: from H100 to H200 and to B200.
speedup_scores() {
  "$warpline" validate "$silicon" --speedup-over h100 --format csv | pick "$1" |
    awk 'NR == 1 || /(^|,)[hb]200,/'
}
speedup_record() { speedup_scores family,base,hw,pairs,mape_pct,p90_pct; }

families=(gemm quantised_gemm prefill decode mla_decode experts collective exchange)
family_titles='BF16 GEMM,FP8 and FP4 GEMM,Prefill,Decode,MLA decode,Experts,Collectives,Exchange'

# by_gpu_and_family: the lines GPU,FAMILY,CELL on standard input, as a row for each GPU. Any cells of the
# family `all` make a last column.
by_gpu_and_family() {
  awk -F, -v families="${families[*]} all" '
    $1 != "hw" { if (!($1 in seen)) order[++gpus] = seen[$1] = $1
                 cell[$1, $2] = $3 ($2 == "all" ? "" : "%") }
    END { print "titles"
          count = split(families, kinds, " ") - !((order[1], "all") in cell)
          for (i = 1; i <= gpus; i++) {
            row = toupper(order[i])
            gsub(/_/, " ", row)
            for (k = 1; k <= count; k++) row = row "," cell[order[i], kinds[k]]
            print row } }'
}

section_by_gpu() {
  {
    scores hw,family hw,family,held_out_mape_pct "${corpus[@]}"
    scores hw hw,family,fitted_constants "${corpus[@]}"
  } | by_gpu_and_family | markdown "GPU,$family_titles,Fitted constants"
}
section_by_family() {
  scores family family,rows,median_pct,p90_pct,worst_pct,bias_pct,roofline_mape_pct,in_interval_pct "${corpus[@]}" |
    awk -F, -v OFS=, -v families="${families[*]}" -v titles="$family_titles" '
      { line[$1] = $0 }
      END { print "titles"
            split(titles, title, ",")
            count = split(families, kinds, " ")
            for (k = 1; k <= count; k++) { $0 = line[kinds[k]]; $1 = title[k]; print } }' |
    markdown 'Family,Measurements,Median,90th percentile,Worst,Bias,Roofline mean,Inside the interval'
}
section_fitted_total() {
  echo "There are $(scores op total_fitted_constants | tail -n 1) such constants in all."
}
section_engine_kernels() {
  ((${#engine_files[@]} == 0)) ||
    scores op,impl op,impl,rows,held_out_mape_pct,p90_pct,roofline_mape_pct "${engine_files[@]}" |
    markdown 'Operation,Recipe,Measurements,Held-out mean,90th percentile,Roofline mean'
}
section_speedup_error() {
  speedup_scores hw,family,mape_pct | by_gpu_and_family | sed '1!s/,$//' |
    markdown "From H100 to,${family_titles%,Exchange}"
}

# own_gpu COMMAND FLAG...: on the measurements that docs/validating.md calls mine.csv.
own_gpu() {
  grep -E '^op,|h200,cutlass' "$silicon/gemm.csv" >"$build/mine.csv"
  "$warpline" "$1" "$build/mine.csv" "${@:2}"
}
section_own_gpu_error() {
  local names=size,rows,mape_pct,bias_pct,roofline_mape_pct
  own_gpu validate --by size --format csv | pick $names | markdown $names
}
section_own_gpu_fit() {
  echo '```'
  own_gpu calibrate --fit power.tensor_energy,dram.efficiency,launch.kernel -o "$build/mine.toml" |
    sed 's/ *$//' | awk -v RS= 'NR <= 2 { print (NR > 1 ? "\n" : "") $0 }'
  echo '```'
}
