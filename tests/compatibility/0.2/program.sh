#!/usr/bin/env bash
# Usage: program.sh RESTRIDE
#
# A script written for restride 0.2. Later releases must run it unchanged.
set -Eeuo pipefail
program=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'echo "failed at lines $LINENO ${BASH_LINENO[*]}: $BASH_COMMAND" >&2' ERR
cd "$scratch"

restride() { "$program" "$@"; }

# holds FILE TEXT [FLAG...] compares the bytes of the converted file.
holds() { restride convert "$1" result.raw --force "${@:3}" && [[ $(<result.raw) == "$2" ]]; }

# shows FILE ENTRY... looks for each entry in the file's description.
shows() {
  local entry json
  json=$(restride inspect "$1" --json --attributes | tr -d ' \n')
  for entry in "${@:2}"; do
    [[ $json == *"$entry"* ]]
  done
}

printf RGBrgbCMYcmy >pixels.bin
restride convert pixels.bin image.npy --input-format raw --input-dtype uint8 --shape 2,2,3

restride convert image.npy two.zarr --from lat,lon,band --zarr-format 2 --chunks lat=1,lon=-1,band=2 --compress gzip:1
[[ -f two.zarr/.zarray ]]
shows two.zarr '"dimensions":["lat","lon","band"]' '"chunks":[1,2,2]' '"codecs":["gzip:1"]'
restride convert two.zarr three.zarr --to band,-lat,lon --zarr-format 3 --chunks 1,1,2 --shards 3,1,2 --compress none
[[ -f three.zarr/zarr.json ]]
shows three.zarr '"dimensions":["band","lat","lon"]' '"chunks":[1,1,2]' '"shards":[3,1,2]'
holds three.zarr CcRrMmGgYyBb

restride convert image.npy floats.npy --from HWC --dtype float32
restride convert floats.npy packed.zarr --pack int16
shows packed.zarr '"dtype":"int16"' '"scale_factor":' '"add_offset":'
restride convert packed.zarr unpacked.npy --unpack
holds unpacked.npy RGBrgbCMYcmy --from HWC --dtype uint8

restride convert floats.npy whole.safetensors
restride convert whole.safetensors parts.safetensors --split 'data=net.top,net.bottom' --rename 'net.*=*'
holds parts.safetensors CMYcmy --drop top --from HWC --dtype uint8
restride convert parts.safetensors joined.npy --join 'bottom,top=all'
holds joined.npy CMYcmyRGBrgb --from HWC --dtype uint8
restride convert parts.safetensors sum.npy --add 'top,bottom=sum'
holds sum.npy KJNkjn --from HWC --dtype uint8 --scale 1/2 --mean -0.25

restride convert parts.safetensors same.safetensors --like parts.safetensors
status=0
restride convert whole.safetensors unwritten.safetensors --like parts.safetensors || status=$?
[[ $status == 1 && ! -e unwritten.safetensors ]]

printf 'drop = "bottom"\nrules = ["top=HWC->CHW"]\n' >steps.toml
if message=$(restride convert parts.safetensors top.npy --recipe steps.toml 2>&1); then
  holds top.npy RrGgBb --from CHW --dtype uint8
else
  [[ $message == *toml*plusplus* ]] # Recipes are an optional part of the build.
fi
