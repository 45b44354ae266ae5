#!/usr/bin/env bash
# What only a real process shows: any folder, a closed pipe, a full disk and being killed.
set -u
warpline=$1
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder" || exit
fail() { echo "FAILED: $1" && exit 1; }
endless=(sweep gemm --hw h100 --m 1:1000000 --n 1:1000000 --k 64)

"$warpline" gemm --hw b200 --m 64 --n 64 --k 64 | grep -q limiter || fail "it runs from any folder"

errors=$({ env --default-signal=PIPE "$warpline" "${endless[@]}" | head -n 2 >/dev/null; } 2>&1)
[[ -z $errors ]] || fail "a closed pipe ends quietly: $errors"

errors=$("$warpline" hw list 2>&1 >/dev/full) && fail "a full disk is a failure"
[[ $errors == *"No space left"* ]] || fail "a full disk is named: $errors"

echo old >out.csv
timeout --signal=KILL 0.3 "$warpline" "${endless[@]}" -o out.csv
[[ $(cat out.csv) == old ]] || fail "a killed sweep leaves the old file"
