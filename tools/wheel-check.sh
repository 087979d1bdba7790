#!/usr/bin/env bash
# Usage: tools/wheel-check.sh WHEEL
#
# Installs the wheel in a fresh virtual environment, and runs the tests of the package and the program on it, outside the
# checkout. Then runs those with other libraries in a conda environment that has PyTorch, JAX, h5py and netCDF4.
# It needs micromamba. On a machine with a GPU, the GPU tests run too.
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"

case ${1:-} in
  -h | --help) print_help && exit ;;
esac
[[ $# == 1 && $1 =~ -cp3([0-9]+)-.*\.whl$ ]] || die "name one wheel, such as dist/restride-*-cp312-*.whl"
version=3.${BASH_REMATCH[1]}
wheel=$(realpath "$1")
(($(stat -c %s "$wheel") <= 60000000)) || die "the wheel has more than 60 MB"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -r "$root"/{README.md,pyproject.toml,docs,examples,tests,tools} "$scratch"
cd "$scratch"
unset PYTHONPATH

use_conda_packages "python-$version" --with-deps "python=$version" pip || die "conda-forge has no Python $version"
"$conda_prefix/bin/python" -m venv venv
venv/bin/pip install -q --disable-pip-version-check "$wheel" -r tests/requirements.txt
status=0
RESTRIDE_PROGRAM=$PWD/venv/bin/restride venv/bin/python -m pytest -q -ra -n "$(nproc)" \
  tests/{install,python,cli,compatibility} tests/docs/test_{docstrings,job_samples,python_samples}.py || status=1

use_conda_packages "neighbours-$version" --with-deps "python=$version" pip pytorch-cpu jax 'jaxlib=*=cpu*' h5py netcdf4 \
  einops pytest || die "the other libraries come from conda-forge"
"$conda_prefix/bin/python" -m pip install -q --disable-pip-version-check --force-reinstall "$wheel"
"$conda_prefix/bin/python" -m pytest -q -ra tests/install tests/python/test_{frameworks,one_line,stack}.py || status=1
exit $status
