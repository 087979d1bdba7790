#!/usr/bin/env bash
# Usage: tools/quickstart.sh [--no-install] [ARGUMENT...]
#
# Installs what is missing and builds restride. Then runs it with the arguments, or, given none, converts a small
# generated batch of images. The first build is for the GPUs of this machine, or for none. To build for others, set
# for example CUDAARCHS='80;90'.
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"

if [[ ${1:-} == --no-install ]]; then
  RESTRIDE_NO_INSTALL=1
  shift
fi

# Writes 16 RGB images of 48 by 64 random pixels as a .npy file, whose header takes 128 bytes.
write_images() {
  printf '\x93NUMPY\x01\x00\x76\x00%-117s\n' "{'descr': '|u1', 'fortran_order': False, 'shape': (16, 48, 64, 3), }"
  head -c $((16 * 48 * 64 * 3)) /dev/urandom
}

show() {
  printf '\n$ restride %s\n' "$*"
  "$program" "$@"
}

install_packages "${build_packages[@]}"
if [[ ! -x $program || ${CUDAARCHS:-} ]]; then
  say "Building in $build_dir"
  configure -DRESTRIDE_BUILD_TOOLS=ON ${CUDAARCHS:+"-DCMAKE_CUDA_ARCHITECTURES=$CUDAARCHS"}
fi
build

if (($# > 0)); then
  exec "$program" "$@"
fi

mkdir -p "$build_dir/quickstart"
cd "$build_dir/quickstart"
say "Converting a generated batch in $PWD"
write_images >images.npy
show inspect images.npy
show convert images.npy images-nchw.npy --from NHWC --to NCHW --force
show inspect images-nchw.npy
printf '\nFor your own file: %s convert IN.npy OUT.npy --from NHWC --to NCHW\n' "$program"
