#!/usr/bin/env bash
# Usage: tools/test.sh [--no-install] [--full] [CMAKE_OPTION...]
#
# Installs what is missing, builds, and runs every test. Tests that need a GPU are skipped if there is none, and so are
# those on public sample files unless RESTRIDE_SAMPLE_FILES names their folder. GPU tests also run on a mock, if they can.
#
#   --full   also install PyTorch, JAX, MLX and Julia, which are large, and a second version of xtensor.
#            The tests then also need 9 GB of disk, and a checkpoint from the Hugging Face hub
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"

full=0
while (($# > 0)); do
  case $1 in
    -h | --help) print_help && exit ;;
    --no-install) RESTRIDE_NO_INSTALL=1 ;;
    --full) full=1 ;;
    *) break ;;
  esac
  shift
done
export RESTRIDE_FULL_TESTS=$full

install_packages "${build_packages[@]}" "${test_packages[@]}"
use_python_packages tests/requirements.txt
use_conda_headers dlpack dlpack=1.3
use_python_module
set -- "${python_options[@]}" "$@"
second_xtensor='' julia=''
if ((full)); then
  use_conda_packages xtensor xtensor=0.27 xtl=0.8 || die "--full needs xtensor 0.27 from conda-forge"
  second_xtensor=$conda_prefix
  if ! julia=$(command -v julia); then
    use_conda_packages julia --with-deps julia=1.12 || die "--full needs julia, on the PATH or from conda-forge"
    julia=$conda_prefix/bin/julia
  fi
fi
configure -DRESTRIDE_BUILD_TOOLS=ON -DRESTRIDE_BUILD_TESTS=ON \
  -DRESTRIDE_TEST_XTENSOR_PREFIX="$second_xtensor" -DRESTRIDE_TEST_JULIA="$julia" "$@"
build

status=0
run_ctest --parallel "$(nproc)" || status=1
run_pytest -ra -n "$(nproc)" || status=1
simulated run_pytest -m gpu || status=1
if ((full)) && ! python3 -c 'import torch' 2>/dev/null; then
  # PyPI's PyTorch comes with gigabytes of CUDA. conda-forge's needs its own Python, which loads the same module.
  version=$(python3 -c 'import sysconfig; print(sysconfig.get_python_version())')
  use_conda_packages torch --with-deps "python=$version" pytorch-cpu jax 'jaxlib=*=cpu*' einops numpy pytest ||
    die "--full needs PyTorch, in python3 or from conda-forge"
  "$conda_prefix/bin/python" -c 'import torch' || die "the PyTorch in $conda_prefix does not load"
  python=$conda_prefix/bin/python run_python -m pytest -q -k 'torch or jax' \
    "$root"/tests/python/test_{frameworks,one_line,stack,torch_calls,torch_layers,weights}.py \
    "$root"/tests/docs/test_{python_samples,job_samples,docstrings}.py "$root"/tests/compatibility/*/test_program*.py || status=1
  RESTRIDE_PROGRAM=$program "$conda_prefix/bin/python" -m pytest -q -k test_torch "$root/tests/cli/test_pytorch.py" || status=1
  use_python_packages tests/porting/mlx-requirements.txt
  RESTRIDE_TORCH_PYTHON=$conda_prefix/bin/python run_python -m pytest -q "$root/tests/porting" || status=1
  python=$conda_prefix/bin/python simulated run_python -m pytest -q "$root"/tests/{python,docs}/test_cudnn*.py -m gpu || status=1
fi
exit $status
