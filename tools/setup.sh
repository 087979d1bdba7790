# shellcheck shell=bash disable=SC2034
# Set-up that the other scripts source. It leaves the working folder alone, and reports on standard error.
#
#   RESTRIDE_NO_INSTALL=1   install nothing; say what is missing and carry on
#   RESTRIDE_BUILD_DIR      where to build, instead of build/

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build_dir=$(realpath -m "${RESTRIDE_BUILD_DIR:-$root/build}")
program=$build_dir/bin/restride
venv=$root/build/venv

# Debian and Ubuntu packages. In PACKAGE:PROGRAM, any such program on the PATH will do.
build_packages=(g++:g++ cmake:cmake ninja-build:ninja ca-certificates libhwy-dev libfmt-dev libcli11-dev nlohmann-json3-dev
  libdlpack-dev zlib1g-dev libzip-dev libpng-dev libhdf5-dev liblzf-dev libdeflate-dev libzstd-dev libblosc-dev
  libnetcdf-dev libtiff-dev libpugixml-dev libnifti2-dev libtomlplusplus-dev)
test_packages=(libgtest-dev python3-dev libxtensor-dev libeigen3-dev libopencv-core-dev)

say() { printf '%s\n' "==> $*" >&2; }

die() {
  printf '%s\n' "$(basename "$0"): $*" >&2
  exit 1
}

may_install() { [[ ${RESTRIDE_NO_INSTALL:-0} == 0 ]]; }

has_program() { command -v "$1" >/dev/null; }

# Prints the comment that opens the calling script.
print_help() { sed -n '2,/^[^#]/s/^# \?//p' "$0"; }

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif has_program sudo; then
    sudo "$@"
  else
    die "installing needs root, and there is no sudo. Have the packages above installed, or set RESTRIDE_NO_INSTALL=1"
  fi
}

is_installed() {
  if [[ $1 == *:* ]]; then
    has_program "${1#*:}"
  else
    dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | grep -x installed >/dev/null
  fi
}

is_offered() { LC_ALL=C apt-cache policy "$1" 2>/dev/null | grep 'Candidate: [0-9]' >/dev/null; }

# install_packages PACKAGE...
install_packages() {
  local package missing=() offered=()
  for package; do
    is_installed "$package" || missing+=("${package%:*}")
  done
  ((${#missing[@]} > 0)) || return 0
  if ! has_program apt-get; then
    say "There is no apt here, so nothing is installed. The build needs this system's versions of: ${missing[*]}"
    return
  fi
  if ! may_install; then
    say "Installing nothing, as asked. These packages are missing, and may be needed: ${missing[*]}"
    return
  fi
  say "Installing with apt: ${missing[*]}"
  as_root apt-get update -qq >&2 || say "Some package lists could not be updated; trying with those at hand"
  for package in "${missing[@]}"; do
    if is_offered "$package"; then
      offered+=("$package")
    else
      say "This system offers no $package; carrying on without it"
    fi
  done
  ((${#offered[@]} > 0)) || return 0
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${offered[@]}" >&2
}

# use_python_packages REQUIREMENTS_FILE puts the project's virtual environment on the PATH, with those packages in it.
# If nothing may be installed and there is no such environment, the python3 on the PATH has to have them.
use_python_packages() {
  local stamp=$venv/installed-${1//\//-}
  if may_install && ! cmp -s "$root/$1" "$stamp"; then
    if ! "$venv/bin/python3" -m pip --version &>/dev/null; then
      python3 -c 'import ensurepip' 2>/dev/null || install_packages python3-venv ca-certificates
      python3 -m venv --clear "$venv"
    fi
    say "Installing with pip, into $venv: $(grep -v '^#' "$root/$1" | paste -sd ' ')"
    "$venv/bin/python3" -m pip install -q --disable-pip-version-check -r "$root/$1" >&2
    cp "$root/$1" "$stamp"
  fi
  if [[ -f $stamp ]]; then
    PATH=$venv/bin:$PATH
  fi
}

# use_conda_packages PREFIX_NAME SPEC... installs conda-forge packages in build/conda/PREFIX_NAME, and sets conda_prefix
# to that folder. They come without their dependencies, so that headers mix with the system's libraries; put
# --with-deps before the specs for a program. Returns 1 if the prefix is missing and cannot be made.
use_conda_packages() {
  conda_prefix=$root/build/conda/$1
  shift
  local wanted=$* stamp=$conda_prefix/installed options=(--no-deps)
  if [[ $1 == --with-deps ]]; then
    options=() && shift
  fi
  if [[ -f $stamp && $(<"$stamp") == "$wanted" ]]; then
    return
  fi
  if ! may_install || ! has_program micromamba; then
    say "Not installing from conda-forge, which needs micromamba and leave to install: $*"
    return 1
  fi
  say "Installing with micromamba, into $conda_prefix: $*"
  rm -rf "$conda_prefix"
  micromamba create -y -q -p "$conda_prefix" --override-channels -c conda-forge "${options[@]}" "$@" >&2 || return 1
  printf '%s\n' "$wanted" >"$stamp"
}

# use_conda_headers PREFIX_NAME SPEC... does the same, and has CMake look there first. Without micromamba it does nothing.
use_conda_headers() {
  if use_conda_packages "$@"; then
    export CMAKE_PREFIX_PATH=${CMAKE_PREFIX_PATH:+$CMAKE_PREFIX_PATH:}$conda_prefix
  fi
}

# configure [CMAKE_OPTION...]
configure() {
  # CMake reads this variable only for a new build folder, so one made with another generator keeps working.
  if has_program ninja; then
    export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}
  fi
  cmake -S "$root" -B "$build_dir" "$@" >&2
}

build() { cmake --build "$build_dir" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" >&2; }

# Sets python_options to the CMake options that build the package for the python3 on the PATH.
use_python_module() { python_options=(-DRESTRIDE_BUILD_PYTHON=ON "-DPython_EXECUTABLE=$(command -v python3)"); }

# run_ctest [OPTION...]
run_ctest() { ctest --test-dir "$build_dir" --output-on-failure --no-tests=error "$@"; }

# run_python [ARGUMENT...] runs $python, by default python3, with the package that was built here.
run_python() { PYTHONPATH=$build_dir/python${PYTHONPATH:+:$PYTHONPATH} "${python:-python3}" "$@"; }

# simulated COMMAND... runs it on the mocks of a GPU and of cuDNN in tests/simulation.
simulated() {
  LD_LIBRARY_PATH=$build_dir/tests/simulation/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} \
    RESTRIDE_SIMULATED_GPU=1 RESTRIDE_REQUIRE_GPU=1 "$@"
}

# run_pytest [OPTION...]
run_pytest() { RESTRIDE_PROGRAM=$program run_python -m pytest -q "$root/tests" "$@"; }
