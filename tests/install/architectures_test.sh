#!/usr/bin/env bash
# Usage: architectures_test.sh NVCC
#
# Configures the project with a made-up nvidia-smi, and checks which GPUs it would be built for.
set -Eeuo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'echo "failed at line ${BASH_LINENO[0]}" >&2 && cat "$scratch/log" >&2' ERR
unset CUDAARCHS
export CUDACXX=$1 PATH=$scratch:$PATH

# chooses ANSWER WORDS [CMAKE_OPTION...] configures the same folder again each time.
chooses() {
  printf '#!/bin/sh\nprintf "%s"\n' "$1" >"$scratch/nvidia-smi"
  chmod +x "$scratch/nvidia-smi"
  cmake -S "$root" -B "$scratch/build" -DRESTRIDE_BUILD_{TOOLS,DLPACK}=OFF "${@:3}" >"$scratch/log"
  grep -qF "$2" "$scratch/log"
}

chooses '' 'as this machine has no NVIDIA GPU'
CUDAARCHS='' chooses '' 'as this machine has no NVIDIA GPU'
chooses 'Driver/library version mismatch\n' 'nvidia-smi says: Driver/library version mismatch'
chooses '3.0\n' "cannot compile for this machine's sm_30"
chooses '8.6\n' 'architectures 86.'
chooses '8.0\n9.0\n8.0\n' 'architectures 80;90.'
chooses '99.0\n' 'architectures 90.'
chooses '8.6\n' 'architectures 75-real;80-real;90' -DRESTRIDE_CUDA=ON
CUDAARCHS=89 chooses '' 'architectures 89.' -DRESTRIDE_CUDA=NATIVE
