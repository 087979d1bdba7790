#!/usr/bin/env bash
# Usage: install_test.sh BUILD_FOLDER [CONSUMER_OPTION...]
#
# Installs a build and moves it, and unpacks its archive. Then uses each from outside the checkout.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
build=$1
shift
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# converts PREFIX
converts() {
  ldd "$1/bin/restride" | grep "librestride.so.* => $1/"
  printf 'RGBrgb' >pixels.raw
  "$1/bin/restride" convert pixels.raw planes.raw --input-format raw --input-dtype uint8 --shape 1,2,3 \
    --from HWC --to CHW --force
  [[ $(<planes.raw) == RrGgBb ]]
}

cmake --install "$build" --prefix "$scratch/first" >/dev/null
mv first moved
converts "$scratch/moved"

# No search path has an empty entry, which means the working folder, and the libraries export only restride's names.
mapfile -t libraries < <(find moved -type f -name 'librestride*.so.*')
((${#libraries[@]} > 0))
if readelf -d "$build/bin/restride" "$build"/lib/librestride*.so "${libraries[@]}" | grep -E 'PATH.*(\[:|::|:\])' ||
  nm -DC --defined-only "${libraries[@]}" | grep -E '^[0-9a-f]+ ' |
  grep -vE '^\S+ . (RESTRIDE_|restride_|((vtable|typeinfo|typeinfo name) for |void )?restride::)'; then
  exit 1
fi

cp -r "$here/consumer" .
cmake -S consumer -B built -DCMAKE_PREFIX_PATH="$scratch/moved" "$@"
cmake --build built
built/consumer
# The build folder is a package too.
cmake -S consumer -B direct -DCMAKE_PREFIX_PATH="$build" "$@"
cmake --build direct
direct/consumer

if cmake -S consumer -B refused -DCMAKE_PREFIX_PATH="$scratch/moved" "$@" -DCOMPONENTS=opencl &>refusal; then
  exit 1
fi
grep 'component opencl is missing' refusal

cpack --config "$build/CPackConfig.cmake" -B packages >/dev/null
mkdir unpacked
tar -xf packages/restride-*.tar.gz -C unpacked --strip-components 1
converts "$scratch/unpacked"
