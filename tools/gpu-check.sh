#!/usr/bin/env bash
# Usage: tools/gpu-check.sh [--only PATTERN] [CMAKE_OPTION...]
#
# Builds for this machine's GPU, then runs the GPU tests, compute-sanitizer and the benchmarks. A skipped GPU test is a
# failure. Installs nothing and needs no network: name libraries outside the system's folders in CMAKE_PREFIX_PATH.
# The python3 on the PATH needs tests/requirements.txt, and PyTorch, JAX and CuPy for CUDA.
#
#   --only PATTERN   run the steps whose names match this regular expression, such as 'tests|check' or 'benchmark'
set -euo pipefail
RESTRIDE_NO_INSTALL=1
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"

only=.
case ${1:-} in
  -h | --help) print_help && exit ;;
  --only) only=${2:?--only needs a pattern} && shift 2 ;;
esac
export RESTRIDE_REQUIRE_GPU=1 XLA_PYTHON_CLIENT_PREALLOCATE=false
PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin

# sanitize TOOL PROGRAM... runs the tests named Sanitized* in each program that has some.
# shellcheck disable=SC2317 # It is called through `step`.
sanitize() {
  local tool=$1 test found=0 failed=0
  for test in "${@:2}"; do
    if [[ $("$test" '--gtest_filter=Sanitized*' --gtest_list_tests) == *Sanitized* ]]; then
      found=1
      compute-sanitizer --tool "$tool" --error-exitcode 1 "$test" '--gtest_filter=Sanitized*' --gtest_brief=1 || failed=1
    fi
  done
  ((found)) || say "There are no tests named Sanitized*"
  ((found && !failed))
}

# step NAME COMMAND... carries on after a failure, so that one visit to a GPU machine shows them all.
results=()
status=0
step() {
  [[ $1 =~ $only ]] || return 0
  local start=$SECONDS result=passed
  say "$1"
  "${@:2}" || { result=FAILED && status=1; }
  results+=("$1: $result in $((SECONDS - start)) s")
}

use_python_packages tests/requirements.txt
use_python_module
configure "${python_options[@]}" -DRESTRIDE_BUILD_TOOLS=ON -DRESTRIDE_BUILD_TESTS=ON -DRESTRIDE_CUDA=ON \
  -DRESTRIDE_CUDNN=ON -DCMAKE_CUDA_ARCHITECTURES=native "$@"
build

tests=$build_dir/tests/bin
step "GPU tests" run_ctest -L gpu
step "command-line and manual GPU tests" run_pytest -m gpu --ignore "$root/tests/python"
step "Python GPU tests" run_python -m pytest -v --tb=short "$root/tests/python" -m gpu
step "Python host tests" run_python -m pytest -q --tb=short "$root/tests/python" -m 'not gpu'
step memcheck sanitize memcheck "$tests"/{gpu,cudnn}*_test
step racecheck sanitize racecheck "$tests"/{gpu*,cudnn_layers}_test # Only our own kernels.
step "copy benchmark" "$program" bench --device cuda
step "random copy benchmark" "$program" bench --device cuda --random 100
step "transform benchmark" run_python "$root/tools/bench/transforms.py"
step "cuDNN benchmark" run_python "$root/tools/bench/cudnn.py"
step "tuned cuDNN benchmark" run_python "$root/tools/bench/cudnn.py" --tuned networks n-fastest
step "convolution layout benchmark" "$program" bench --convolution 64,64,56,56 --weights 64,64,3,3 --padding 1
step "VGG16 benchmark" run_python "$root/examples/vgg16.py"
step "Python overhead benchmark" run_python "$root/tools/bench/python_overhead.py"
((${#results[@]} > 0)) || die "no step is named like '$only'"
printf '\n'
printf '%s\n' "${results[@]}"
exit $status
