#!/usr/bin/env bash
# Usage: tools/lint.sh [--no-install] [BUILD_FOLDER...]
#
# Checks the format and style of every C++, CUDA, Python, shell and workflow file that git does not ignore. Given configured build
# folders, also runs clang-tidy on each .cpp file, with the flags from the first of them that compiles it.
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"

case ${1:-} in
  -h | --help) print_help && exit ;;
  --no-install) RESTRIDE_NO_INSTALL=1 && shift ;;
esac
build_folders=()
for folder; do
  [[ -f $folder/compile_commands.json ]] || die "$folder is not a configured build folder. Run tools/test.sh first"
  build_folders+=("$(realpath "$folder")")
done

files() { git ls-files -z --cached --others --exclude-standard -- "$@"; }

# Prints clang-tidy's arguments for each file. A file that no folder compiles borrows the flags of a neighbour,
# which may lack the folders of headers that are named below.
# Files that the first folder compiles as one are checked as one.
tidy_arguments() {
  local file folder units
  mapfile -t units < <(sed -n 's|.*"file": "\(.*/Unity/.*\)".*|\1|p' "${build_folders[0]}/compile_commands.json" |
    grep -v /nanobind-)
  for file in "${units[@]}"; do
    printf '%s\0' "-p=${build_folders[0]}" "$file"
  done
  files '*.cpp' | while IFS= read -r -d '' file; do
    if grep -qF "/$file\"" "${units[@]}" /dev/null; then
      continue
    fi
    for folder in "${build_folders[@]}"; do
      if grep -qF "/$file\"" "$folder/compile_commands.json"; then
        break
      fi
    done
    printf '%s\0' "-p=$folder" "$file"
  done
}

install_packages git:git clang-format-19:clang-format-19 clang-tidy-22:clang-tidy-22 shellcheck:shellcheck
use_python_packages tools/lint-requirements.txt
cd "$root"

status=0
say "clang-format, ruff, mypy, shellcheck and actionlint"
files '*.cpp' '*.hpp' '*.c' '*.h' '*.cu' '*.cuh' | xargs -0 clang-format-19 --dry-run --Werror || status=1
ruff check --quiet || status=1
ruff format --quiet --diff || status=1
mypy --no-error-summary || status=1
files '*.sh' .ci/run | xargs -0 shellcheck || status=1
if has_program actionlint || { use_conda_packages actionlint actionlint=1.7 && PATH=$PATH:$conda_prefix/bin; }; then
  actionlint || status=1
fi
if ((${#build_folders[@]} > 0)); then
  say "clang-tidy"
  # Without carets, clang-tidy does not count aloud the warnings that it hides in system headers.
  # Version 22 is the first to skip those headers, which makes it three times as fast.
  tidy_arguments | xargs -0 -n 2 -P "$(nproc)" \
    clang-tidy-22 --quiet \
    --extra-arg-before={-fno-caret-diagnostics,-Qunused-arguments,-I"$root"/{converters,include,src},-isystem/usr/include/hdf5/serial} || status=1
fi
exit $status
