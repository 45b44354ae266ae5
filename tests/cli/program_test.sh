#!/usr/bin/env bash
# What only a real process shows: any folder, a closed pipe, a full disk and being killed.
set -u
warpline=$1
root=$(cd "$(dirname "$0")/../.." && pwd)
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder" || exit
fail() { echo "FAILED: $1" && exit 1; }
endless=(sweep gemm --hw h100 --m 1:1000000 --n 1:1000000 --k 64)

"$warpline" gemm --hw b200 --m 64 --n 64 --k 64 | grep -q limiter || fail "it runs from any folder"

for signal in --default-signal=PIPE --ignore-signal=PIPE; do
  errors=$({ env "$signal" "$warpline" "${endless[@]}" | head -n 2 >/dev/null; } 2>&1)
  [[ -z $errors ]] || fail "a closed pipe ends quietly: $errors"
done

errors=$("$warpline" hw list 2>&1 >/dev/full) && fail "a full disk is a failure"
[[ $errors == *"No space left"* ]] || fail "a full disk is named: $errors"

echo old >out.csv
for signal in INT KILL; do
  timeout --signal=$signal 0.3 "$warpline" "${endless[@]}" -o out.csv
  [[ $(cat out.csv) == old && $(ls) == out.csv ]] || fail "$signal leaves only the old file"
done
errors=$(ulimit -f 8 && "$warpline" hw show b200 --recipes -o out.csv 2>&1) && fail "a full file is a failure"
[[ $errors == *"too large"* && $(cat out.csv) == old && $(ls) == out.csv ]] ||
  fail "a write that fails leaves only the old file: $errors"

printf 'hw,m,n,k\nh100,8,8,8\n' >cases.csv
# shellcheck disable=SC2094  # which is the mistake under test
"$warpline" predict - -o cases.csv <cases.csv 2>/dev/null && fail "standard input is not written over"
"$warpline" predict cases.csv -o /dev/stdout >>out.csv
[[ $(head -n 1 out.csv) == old ]] || fail "/dev/stdout is added to, and not replaced"

errors=$("$warpline" moe --hw h100 --model mixtral-8x7b --gpus 2 --batch 8 --load /dev/zero 2>&1)
[[ $errors == *"not a text file"* ]] || fail "an endless file is refused: $errors"

# shellcheck source=cli/warpline.bash
source "$root/cli/warpline.bash"
COMP_WORDS=(warpline gemm --hw h2) COMP_CWORD=3
_warpline "$warpline"
[[ ${COMPREPLY[*]} == "h20 h200" ]] || fail "Bash completes a GPU: ${COMPREPLY[*]}"

ask() {
  printf 'inherits = "fa4"\ntile_n = %s\n' "$1" >mine.toml
  echo '{"hw": "b200", "impl": "mine.toml", "q_len": 4096, "heads": 8, "head_dim": 64}' >&"${model[1]}"
  read -r -t 20 answer <&"${model[0]}" && [[ $answer == *"\"used_tile_n\": $1,"* ]]
}
coproc model { "$warpline" predict -; }
{ ask 64 && ask 96; } || fail "each JSON line is answered at once, from the recipe file as it is then"
