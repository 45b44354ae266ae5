# shellcheck shell=bash
# Shared by the scripts: installs what is missing, and builds. All messages go to standard error.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build
program_packages=(g++ cmake ninja-build libcli11-dev libeigen3-dev libfmt-dev libtomlplusplus-dev
  nlohmann-json3-dev libboost-dev zlib1g-dev)
# shellcheck disable=SC2034
test_packages=(ccache libbenchmark-dev libgmock-dev libgtest-dev librapidcheck-dev python3
  python3-venv chromium fonts-liberation)

# need PACKAGE...: those and the program's own. Away from Debian, CMake names what it cannot find.
need() {
  command -v dpkg-query >/dev/null || return 0
  local package missing=() as_root=()
  for package in "${program_packages[@]}" "$@"; do
    [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  echo "warpline: installing Debian packages: ${missing[*]}" >&2
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq </dev/null >&2 || true  # the install says if that mattered
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" </dev/null >&2
  rm -f "$build/configured"
}

# quietly COMMAND...: shows its output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1 </dev/null) || { echo "$output" >&2 && return 1; }
}

# with_progress COMMAND...: as quietly, but counts the steps of a build that compiles anything.
with_progress() {
  local output status=0
  output=$(mktemp)
  NINJA_STATUS='[%f/%t] ' "$@" 2>&1 </dev/null | tee "$output" | count_steps >&2 || status=$?
  ((status == 0)) || cat "$output" >&2
  rm "$output"
  return "$status"
}

# One line that is rewritten on a terminal, and elsewhere a new one at most every 15 seconds.
count_steps() {
  local line step='^\[ *([0-9/%]+)\] (Building|Linking)' due=$((SECONDS + 5)) erase=
  while IFS= read -r line; do
    [[ $line =~ $step ]] || continue
    if [[ -t 1 ]]; then
      erase=$'\r\e[K'
      printf '%swarpline: building, %s' "$erase" "${BASH_REMATCH[1]}"
    elif ((SECONDS >= due)); then
      due=$((SECONDS + 15))
      echo "warpline: building, ${BASH_REMATCH[1]}"
    fi
  done
  printf %s "$erase"
}

# need_python PACKAGE...: from PyPI, in build/venv.
need_python() {
  [[ -x $build/venv/bin/pip ]] || python3 -m venv "$build/venv"
  quietly "$build/venv/bin/pip" install "$@"
}

# from_conda FOLDER PACKAGE...: from conda-forge, in that folder of the build. It fails with no micromamba.
from_conda() {
  [[ -d $build/$1/bin ]] || { command -v micromamba >/dev/null &&
    quietly micromamba create -y -p "$build/$1" -c conda-forge "${@:2}"; }
}

# build_targets TARGET...: safe to call from several processes at once.
build_targets() {
  mkdir -p "$build"
  (
    flock 9
    if [[ ! -e $build/configured ]]; then
      local generator=()
      [[ -e $build/CMakeCache.txt ]] || ! command -v ninja >/dev/null || generator=(-G Ninja)
      [[ -e $build/warpline ]] || echo "warpline: building, which takes a few minutes once" >&2
      quietly cmake -S "$root" -B "$build" "${generator[@]}" || exit
      touch "$build/configured"
    fi
    with_progress cmake --build "$build" --parallel "$(nproc)" --target "$@"
  ) 9>"$build/lock"
}

# make_repository FOLDER: a git repository of the checkout's files as they stand, committed or not.
make_repository() {
  git init -q -b main "$1"
  git -C "$root" ls-files -z --cached --others --exclude-standard |
    tar -C "$root" --null --ignore-failed-read -T - -cf - | tar -C "$1" -xf -
  git -C "$1" add .
  git -C "$1" -c user.name=check -c user.email= commit -qm Sources
}

# drop_notes: for a script that runs the program hundreds of times. Warnings and errors still show.
drop_notes() { exec 2> >(grep --line-buffered -v '^warpline: note: ' >&2); }
