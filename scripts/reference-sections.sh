# shellcheck shell=bash disable=SC2016,SC2154  # the backticks are Markdown; update-docs sets $warpline
# The generated sections that list flags and keys. update-docs sources it.

keys_table() {
  echo '| Key | Meaning |'
  echo '|---|---|'
  "$warpline" hw show b200 --recipes --format json |
    sed -n -E 's/^\{"key": "('"$1"')".*"meaning": "(.*)"\},?$/| `\2` | \3 |/p' | grep -v '`peak'
}

section_hardware_keys() { keys_table '([a-z0-9]+\.[a-z0-9_]+)'; }
section_recipe_keys() { keys_table 'recipes\.gemm\.deepgemm\.([a-z0-9_.]+)'; }
section_attention_keys() { keys_table 'recipes\.attention\.trtllm_gen\.([a-z0-9_.]+)'; }
section_rng_keys() { keys_table 'recipes\.rng\.philox\.([a-z0-9_.]+)'; }
section_elementwise_keys() { keys_table 'recipes\.elementwise\.fused\.([a-z0-9_.]+)'; }

# flags_table TITLE BASE COMMAND...: the command's summary and flags. If BASE is one command, the
# flags that it describes in the same words are left out. If it is several, all of their flags are.
flags_table() {
  local base
  printf '\n## %s\n\n' "$1"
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
  done
  flags_table 'search gemm' gemm search gemm
  flags_table 'search attention' attention search attention
  flags_table 'sweep gemm' gemm sweep gemm
  flags_table 'report sweep gemm' 'gemm attention' report sweep gemm
}
