# shellcheck shell=bash disable=SC2016,SC2154  # the backticks are Markdown; update-docs sets $warpline
# The generated sections that need no measurements: docs/reference.md, and a table of a guide. update-docs sources it.

keys_table() {
  echo '| Key | Meaning |'
  echo '|---|---|'
  "$warpline" hw show b200 --recipes --format json |
    sed -n -E 's/^\{"key": "('"$1"')".*"meaning": "(.*)"\},?$/| `\2` | \3 |/p' | grep -v '`peak'
}

section_hardware_keys() { keys_table '([a-z0-9]+\.[a-z0-9_]+)'; }

section_recipe_keys() {
  local folder kind names first
  for folder in workloads/recipes/*/; do
    kind=$(basename "$folder")
    names=$(basename -s .toml "$folder"*.toml | sed 's/.*/`&`/' | paste -s -d ' ')
    first=$("$warpline" hw show b200 --recipes --format csv | awk -F. -v kind="$kind" '$2 == kind && !found++ { print $3 }')
    printf '\n### %s recipes\n\nBuilt in: %s.\n\n' "$kind" "${names// /, }"
    keys_table "recipes\\.$kind\\.$first\\.([a-z0-9_.]+)"
  done
}

section_gpus() {
  "$warpline" hw list --format csv |
    pick name,description,sms,clock_mhz,bf16_tflops,dram_gb,dram_gb_per_s,power_w |
    awk -F, -v OFS=, 'NR > 1 { $1 = "`" $1 "`"; for (i = 5; i <= 7; i++) $i = sprintf("%.0f", $i) } 1' |
    markdown 'Name,GPU,SMs,MHz,BF16 TFLOP\/s,GB,GB\/s,W' | tr ';' ,
}
section_hardware_constants() { scripts/constants.py hardware "$warpline"; }
section_inseparable() { scripts/constants.py inseparable; }

section_serving_margin() {
  # The command's last words name its output file.
  xargs "$warpline" <<<"${last_command% -o *}" | pick arrival_rate,used_gpus,ttft_p99_ms,tpot_p99_ms |
    awk -F, 'NR == 1; NR > 1 { printf "%d,%d,%.0f,%.1f\n", $1, $2, $3, $4 }' | markdown '&'
}

# result_columns COMMAND: the columns of the first example in its help, less its parameters.
result_columns() {
  local help
  help=$("$warpline" "$1" --help)
  sed -n "s/^  warpline \($1 .*\)/\1 --format csv/p" <<<"$help" | sed 1q | xargs "$warpline" 2>/dev/null |
    sed -n '1s/,/\n/gp' | grep -v -x -E "op|$(grep -o -E '^  --[a-z0-9-]+' <<<"$help" | cut -c5- | tr - _ | paste -s -d '|')" |
    sed 's/.*/`&`/' | paste -s -d ' ' | sed 's/ /, /g; s/.*/\nIts CSV also has &./' | fold -s -w 170 | sed 's/ $//'
}

# flags_table TITLE BASE COMMAND...: the command's summary and flags. If BASE is one command, the
# flags that it describes in the same words are left out. If it is several, all of their flags are.
flags_table() {
  local base
  printf '\n### %s\n\n' "$1"
  {
    for base in $2; do "$warpline" "$base" --help; done
    echo '@'
    "$warpline" "${@:3}" --help
  } | awk '
    function flush() {
      if (flag != "" && !own) seen[flag] = help
      else if (flag != "" && flag !~ /^(-h,|-o,|--hw|--set|--format)/ && !(flag in seen && (by_name || seen[flag] == help))) {
        if (!rows++) print "\n| Flag | Meaning |\n|---|---|"
        gsub(/[|]/, "\\|", help)
        print "| `" flag "` | " help " |"
      }
      flag = ""
    }
    $0 == "@" { flush(); own = 1; getline; print $0 "."; next }
    /^Examples:/ { flush(); examples = 1; next }
    /^[A-Z]/ { flush(); examples = 0; next }
    examples { next }
    /^  [^ ]/ {
      flush()
      flag = $1 ~ /^-/ ? $1 " " $2 : $2
      help = $0
      sub(/^ *[^ ]+ [^ ]+( REQUIRED| \.\.\.)? */, "", help)
      next
    }
    /^   / { help = $0; sub(/^ */, "", help) }
    END { flush() }' by_name="$([[ $2 == *' '* ]] && echo 1)"
}

section_reference() {
  local name studies
  studies=$("$warpline" --complete sweep '' | paste -s -d ' ')
  for name in $("$warpline" --complete ''); do
    case $name in
      predict | compare | import | validate | calibrate) flags_table "$name" "$studies" "$name" ;;
      sweep | search | report) ;;
      hw) flags_table 'hw show' '' hw show ;;
      *) flags_table "$name" '' "$name" ;;
    esac
    [[ " $studies " != *" $name "* ]] || result_columns "$name"
  done
  flags_table 'search gemm' gemm search gemm
  flags_table 'search attention' attention search attention
  flags_table 'search train' train search train
  flags_table 'sweep gemm' gemm sweep gemm
  flags_table 'report sweep gemm' 'gemm attention' report sweep gemm
}
