#!/usr/bin/env bash
# Usage: tools/fuzz.sh [SECONDS [TARGET...]]
#
# Fuzzes the parsers and the DLPack import with libFuzzer, under AddressSanitizer and UndefinedBehaviorSanitizer: one
# target on each core, for 600 seconds each by default. The targets are the folders in tests/fuzz/seeds.
# Logs, the inputs found so far and those that fail are kept in fuzz/ in the build folder.
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"

if [[ ${1:-} == -h || ${1:-} == --help ]]; then
  print_help
  exit
fi
seconds=${1:-600}
[[ $seconds =~ ^[1-9][0-9]*$ ]] || die "'$seconds' is not a number of seconds; see --help"
seeds=$root/tests/fuzz/seeds
targets=("${@:2}")
((${#targets[@]} > 0)) || mapfile -t targets < <(ls "$seeds")
for target in "${targets[@]}"; do
  [[ -d $seeds/$target ]] || die "there is no target '$target'; they are the folders in $seeds"
done

install_packages clang-19:clang++-19 libclang-rt-19-dev llvm-19:llvm-symbolizer-19 "${build_packages[@]}"
use_conda_headers dlpack dlpack=1.3
build_dir=$build_dir/fuzz
cmake -S "$root/tests/fuzz/libfuzzer" -B "$build_dir" -G Ninja -DCMAKE_CXX_COMPILER=clang++-19 >&2
build

# fuzz TARGET
fuzz() {
  local work=$build_dir/$1
  mkdir -p "$work/corpus" "$work/faults"
  say "Fuzzing $1 for $seconds s"
  if RESTRIDE_FUZZ_TARGET=$1 UBSAN_OPTIONS=print_stacktrace=1 TMPDIR=$work "$build_dir/fuzzer" \
    -max_total_time="$seconds" -max_len=4096 -timeout=25 -malloc_limit_mb=256 -dict="$root/tests/fuzz/words.dict" \
    -artifact_prefix="$work/faults/" "$work/corpus" "$seeds/$1" 2>"$work/log"; then
    printf '%s: %s\n' "$1" "$(grep '^Done ' "$work/log")"
  else
    tail -n 60 "$work/log" >&2
    say "There is a fault in $1"
    return 1
  fi
}

export -f fuzz say
export root build_dir seconds seeds
# shellcheck disable=SC2016 # The inner shell expands it.
printf '%s\n' "${targets[@]}" | xargs -n 1 -P "$(nproc)" bash -c 'fuzz "$1"' fuzz ||
  die "mend the faults named above, and copy each input from $build_dir/TARGET/faults to $seeds/TARGET"
