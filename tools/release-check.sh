#!/usr/bin/env bash
# Usage: tools/release-check.sh [STEP...]
#
# The slow checks before a release, beside .ci/run and tools/gpu-check.sh. Packages are made from the last commit. It
# installs what it needs on Debian 12, and works in build/release. The steps, all of them by default:
#
#   fetch_content      a user's CMake project that takes restride from git
#   debian_package     CPack's .deb, unpacked elsewhere
#   wheel              the self-contained wheel of the working tree, and its tests
#   pip_from_git       pip install git+file://..., in a fresh environment
#   arm                the core, cross-built for 64-bit Arm and tested under qemu
#   address_sanitizer  the CPU tests, also under UndefinedBehaviorSanitizer
#   thread_sanitizer   the threaded tests
#   fresh_tree         the README's two commands in a new Debian 12 tree; needs root
#   slow_tests         the ports to MLX, Flax and Keras, and many more random conversions
#   fuzz               ten minutes on each parser
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"

steps=(fetch_content debian_package wheel pip_from_git arm address_sanitizer thread_sanitizer fresh_tree slow_tests fuzz)
work=$root/build/release
# Neither qemu nor ThreadSanitizer can follow a forked child that starts threads.
without_forks='-*Fork*:*StartsThreadsOnlyForALargeCopy'

case ${1:-} in
  -h | --help) print_help && exit ;;
esac

# converts PROGRAM
converts() {
  printf 'RGBrgb' >pixels.raw
  "$1" convert pixels.raw planes.raw --input-format raw --input-dtype uint8 --shape 1,2,3 --from HWC --to CHW --force
  [[ $(<planes.raw) == RrGgBb ]]
}

fetch_content() {
  cmake -S "$root/tests/install/consumer" -B built "-DREPOSITORY=file://$root" "-DCOMMIT=$(git -C "$root" rev-parse HEAD)"
  cmake --build built --parallel "$(nproc)" --target consumer
  built/consumer
}

debian_package() {
  install_packages dpkg-dev file:file
  configure
  build
  rm -rf packages unpacked
  cpack --config "$build_dir/CPackConfig.cmake" -G DEB -B packages
  dpkg-deb --field packages/restride_*.deb Depends | grep libhwy
  dpkg-deb --extract packages/restride_*.deb unpacked
  converts unpacked/usr/bin/restride
}

wheel() {
  rm -rf "$root/dist"
  "$root/tools/wheel.sh"
  "$root/tools/wheel-check.sh" "$root"/dist/*.whl
}

pip_from_git() {
  python3 -m venv --clear fresh
  fresh/bin/pip install -q --disable-pip-version-check numpy pytest "git+file://$root@$(git -C "$root" rev-parse HEAD)"
  converts fresh/bin/restride
  fresh/bin/python "$root/examples/with_numpy.py"
  fresh/bin/python -m pytest -q "$root/tests/install"
}

# Arm's libraries are unpacked here, so that this machine's package database stays as it is.
arm() {
  install_packages g++-aarch64-linux-gnu qemu-user
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "Dir::State::lists=$PWD/lists"
    -o "Dir::Cache=$PWD/cache" -o Dir::State::status=/dev/null -o "APT::Sandbox::User=$(id -un)") package
  mkdir -p lists/partial cache
  "${apt[@]}" update
  "${apt[@]}" download libhwy1 libhwy-dev libgtest-dev
  for package in *.deb; do
    dpkg-deb --extract "$package" sysroot
  done
  configure -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
    -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ \
    "-DCMAKE_FIND_ROOT_PATH=$PWD/sysroot" -DCMAKE_FIND_ROOT_PATH_MODE_{PACKAGE,INCLUDE}=ONLY \
    '-DCMAKE_CROSSCOMPILING_EMULATOR=qemu-aarch64;-cpu;neoverse-n1;-L;/usr/aarch64-linux-gnu' \
    -DRESTRIDE_{CUDA,BUILD_TOOLS,BUILD_DLPACK}=OFF -DRESTRIDE_{BUILD_TESTS,WERROR}=ON
  GTEST_FILTER=$without_forks build_and_test layout_test plan_test cpu_test tensor_test c_api_test
}

address_sanitizer() { "$root/.ci/run" sanitizers; }

thread_sanitizer() {
  configure -DRESTRIDE_CUDA=OFF -DRESTRIDE_BUILD_TESTS=ON -DCMAKE_BUILD_TYPE=Debug '-DCMAKE_CXX_FLAGS_DEBUG=-O1 -g1' \
    -DCMAKE_{C,CXX}_FLAGS=-fsanitize=thread
  GTEST_FILTER=$without_forks build_and_test cpu_test files_test
}

fresh_tree() {
  install_packages debootstrap:debootstrap
  as_root rm -rf --one-file-system tree
  as_root debootstrap --variant=minbase bookworm tree ${RESTRIDE_DEBIAN_MIRROR:+"$RESTRIDE_DEBIAN_MIRROR"}
  git -C "$root" archive --prefix=restride/ HEAD | as_root tar -x -C tree
  # Behind a proxy, the tree needs this machine's host names and extra certificates to install anything.
  as_root cp --parents --recursive --dereference /etc/hosts /usr/local/share/ca-certificates tree
  # The mounts belong to a namespace of their own, and go with it.
  as_root unshare --mount sh -ec 'mount -t proc proc tree/proc && mount --rbind /dev tree/dev
    chroot tree sh -ec "cd restride && tools/quickstart.sh && tools/test.sh"'
}

# JAX needs a newer Python than Debian 12's.
slow_tests() (
  use_conda_packages python-3.12 --with-deps python=3.12 pip || die "the ports need Python 3.12 from conda-forge"
  PATH=$conda_prefix/bin:$PATH
  venv=$PWD/venv
  for list in requirements porting/mlx-requirements porting/requirements; do
    use_python_packages "tests/$list.txt"
  done
  use_conda_packages transformers --with-deps pytorch-cpu transformers || die "the ports need PyTorch from conda-forge"
  use_python_module
  configure "${python_options[@]}" -DRESTRIDE_CUDA=OFF
  build
  RESTRIDE_SLOW_TESTS=1 RESTRIDE_TORCH_PYTHON=$conda_prefix/bin/python RESTRIDE_PROGRAM=$build_dir/bin/restride \
    run_python -m pytest -qs "$root/tests/porting" "$root"/tests/cli/test_{porting,rechunk}.py
)

fuzz() { "$root/tools/fuzz.sh"; }

# build_and_test TEST...
build_and_test() {
  cmake --build "$build_dir" --parallel "$(nproc)" --target "$@"
  run_ctest --parallel "$(nproc)" -R "^($(IFS='|' && echo "$*"))\$"
}

(($# > 0)) || set -- "${steps[@]}"
install_packages "${build_packages[@]}" "${test_packages[@]}" git:git python3-venv
for step; do
  [[ " ${steps[*]} " == *" $step "* ]] || die "there is no step '$step'. The steps are: ${steps[*]}"
  say "Release step $step, at $SECONDS s"
  mkdir -p "$work/$step"
  cd "$work/$step"
  build_dir=$PWD/build
  "$step"
done
say "The release check passed in $SECONDS s"
