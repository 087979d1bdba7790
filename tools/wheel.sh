#!/usr/bin/env bash
# Usage: tools/wheel.sh [PYTHON_VERSION...]
#
# Builds dist/restride-*-manylinux_2_28_x86_64.whl for each version, such as 3.12, or for that of the python3 on the PATH.
# A wheel has the GPU kernels, every format and the program, and needs only glibc 2.28 and the libraries that come with it.
#
# It needs Debian on x86-64 and micromamba, but no GPU or CUDA toolkit, and works in build/wheel.
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "$0")/setup.sh"

case ${1:-} in
  -h | --help) print_help && exit ;;
esac

work=$root/build/wheel
static=$work/static
licences=$work/licences

# CUDA 12 runs with older drivers than 13 does, and with the cuDNN of either.
compilers=(sysroot_linux-64=2.28 gxx_linux-64=12 cuda-nvcc=12.9 cuda-cudart-static)
# These are headers, or plain C that needs nothing else. auditwheel copies them in under names of their own.
ready_made=(cli11=2.5 fmt=11 nlohmann_json=3 tomlplusplus=3 zlib zstd lz4-c libdeflate liblzf libaec liblzma-devel
  libpng libjpeg-turbo libwebp-base)

# conda-forge's builds of the rest load libstdc++, cURL or OpenSSL, and would clash with other packages' copies. They are
# built from Debian's sources, linked statically, and hidden.
build_static_libraries() {
  library highway/trixie -DHWY_ENABLE_{CONTRIB,EXAMPLES,TESTS}=OFF -DHWY_FORCE_STATIC_LIBS=ON
  library pugixml/trixie
  library snappy/trixie -DSNAPPY_BUILD_{TESTS,BENCHMARKS}=OFF -DBUILD_SHARED_LIBS=ON # Debian's patch builds both kinds or none.
  library c-blosc/bookworm -DBUILD_{SHARED,TESTS,FUZZERS,BENCHMARKS}=OFF -DDEACTIVATE_SNAPPY=OFF \
    -DPREFER_EXTERNAL_{LZ4,ZLIB,ZSTD}=ON
  library libzip/trixie -DENABLE_{COMMONCRYPTO,GNUTLS,MBEDTLS,OPENSSL,BZIP2,LZMA,ZSTD}=OFF \
    -DBUILD_{TOOLS,REGRESS,OSSFUZZ,EXAMPLES,DOC}=OFF
  library lerc/trixie
  library tiff/trixie -Dtiff-{tools,tests,contrib,docs}=OFF -D{cxx,jbig}=OFF
  library nifticlib/trixie -DNIFTI_BUILD_APPLICATIONS=OFF -DNIFTI_INSTALL_NO_DOCS=ON -DUSE_CIFTI_CODE=OFF
  # HDF5 wants a target, where libaec names a file.
  printf '%s\n' 'find_package(libaec REQUIRED)' 'set(SZIP_LIBRARIES libaec::sz)' >"$work/szip-config.cmake"
  library hdf5/trixie -DHDF5_BUILD_{TOOLS,UTILS,EXAMPLES,HL_LIB}=OFF -DHDF5_ENABLE_{Z_LIB,SZIP}_SUPPORT=ON \
    -DLIBAEC_PACKAGE_NAME=szip "-DSZIP_DIR=$work" -DHDF5_ENABLE_THREADSAFE=ON -DHDF5_ENABLE_EMBEDDED_LIBINFO=OFF \
    -DH5_DEFAULT_PLUGINDIR=/usr/local/hdf5/lib/plugin
  grep -q 'define H5_HAVE_FILTER_SZIP' "$static/include/H5pubconf.h" || die "HDF5 did not find libaec"
  # Only netCDF-3 goes through this library.
  library netcdf/trixie -DNETCDF_BUILD_UTILITIES=OFF \
    -DNETCDF_ENABLE_{HDF5,DAP,DAP4,NCZARR,BYTERANGE,REMOTE_FUNCTIONALITY,LIBXML2,PLUGINS,TESTS,EXAMPLES}=OFF
}

# What those libraries need in turn. HDF5's float16 calls into libgcc are too new for the system's shared one.
indirect=(znz Lerc snappy sz lz4 zstd deflate lzma jpeg webp z dl pthread rt gcc)

# Has apt look at Debian's sources alone, on the mirror that this machine uses, and leave the system's lists as they are.
use_debian_sources() {
  local mirror
  # shellcheck disable=SC2016 # apt expands it.
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  [[ $mirror ]] || die "apt knows no mirror of Debian. Run this on Debian, after apt-get update"
  mkdir -p "$work"/apt/{lists/partial,cache}
  printf '%s\n' "deb-src $mirror "{bookworm,trixie}" main" >"$work/apt/sources.list"
  apt=(apt-get -qq -o "Dir::Etc::sourcelist=$work/apt/sources.list" -o Dir::Etc::sourceparts=/dev/null
    -o "Dir::State::lists=$work/apt/lists" -o "Dir::Cache=$work/apt/cache" -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update
}

use_compilers() {
  use_conda_packages wheel --with-deps "${compilers[@]}" "${ready_made[@]}" || die "the compilers come from conda-forge"
  prefix=$conda_prefix
  use_conda_packages cudnn-headers libcudnn-dev=9.20 || die "cuDNN's headers come from conda-forge"
  export CC=$prefix/bin/x86_64-conda-linux-gnu-gcc CXX=$prefix/bin/x86_64-conda-linux-gnu-g++ CUDACXX=$prefix/bin/nvcc
  export CUDAHOSTCXX=$CXX CUDNN_ROOT=$conda_prefix CMAKE_GENERATOR=Ninja CMAKE_TOOLCHAIN_FILE=$work/toolchain.cmake
  export PKG_CONFIG_LIBDIR=$static/lib/pkgconfig
  unset CMAKE_PREFIX_PATH CUDAARCHS {C,CXX,CPP,LD}FLAGS
  # The compiler would write its own folder into the search path of all that it links.
  sed -i "s|:-rpath $prefix/lib|:-rpath-link $prefix/lib|" "$("$CC" -print-file-name=specs)"
  # Nothing may be found in the system's folders, which hold libraries for a newer glibc.
  cat >"$CMAKE_TOOLCHAIN_FILE" <<END
set(CMAKE_FIND_ROOT_PATH "$static" "$prefix" "$CUDNN_ROOT" "$("$CC" -print-sysroot)")
set(CMAKE_PREFIX_PATH "$static" "$prefix")
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_IGNORE_PREFIX_PATH /usr /usr/local)
END
}

# library PACKAGE/RELEASE [CMAKE_OPTION...] builds and installs it, unless that was done with the same options.
library() {
  local name=${1%/*}
  local folder=$work/libraries/$name
  if [[ -f $folder/installed && $(<"$folder/installed") == "$*" ]]; then
    return
  fi
  say "Building $name; the log is $folder/log"
  rm -rf "$folder" && mkdir -p "$folder"
  (
    cd "$folder"
    "${apt[@]}" source --download-only --only-source "$1"
    dpkg-source --no-check --extract ./*.dsc source
    cmake -S source -B build -DCMAKE_BUILD_TYPE=Release "-DCMAKE_INSTALL_PREFIX=$static" -DCMAKE_INSTALL_LIBDIR=lib \
      -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DBUILD_{SHARED_LIBS,TESTING}=OFF \
      -DCMAKE_{C,CXX}_FLAGS="-I$prefix/include -ffunction-sections -fdata-sections -ffile-prefix-map=$folder/source=$name" "${@:2}"
    cmake --build build --parallel "$(nproc)" --target install
    rm -f "$static"/lib/*.so*
  ) &>"$folder/log"
  printf '%s\n' "$*" >"$folder/installed"
}

# Of all that is compiled or copied into the wheel.
collect_licences() {
  local name package
  rm -rf "$licences" && mkdir -p "$licences"
  for package in "$work"/libraries/*; do
    install -D -m 644 "$package/source/debian/copyright" "$licences/${package##*/}/copyright"
    find "$package/source" -maxdepth 1 -regex '.*/\(COPYING\|LICENSE\|NOTICE\).*' -exec cp -r {} "$licences/${package##*/}" \;
  done
  use_conda_packages licences dlpack nanobind tsl_robin_map || die "some licences come from conda-forge"
  for name in "${ready_made[@]%=*}" {cuda-cudart-static,cuda-cccl}_linux-64 dlpack nanobind tsl_robin_map; do
    package=$(find "$prefix/conda-meta" "$conda_prefix/conda-meta" -name "$name-[0-9]*" -exec jq -r .extracted_package_dir {} +)
    cp -r "$package/info/licenses" "$licences/${name%_linux-64}"
  done
  cp -r "$prefix/share/licenses/libstdc++" "$licences"
  cp /usr/share/common-licenses/{Apache-2.0,GPL-3} "$licences" # Others refer to these by name.
  sed -n '/Copyright.*The Regents/,/\*\//p' "$work/libraries/tiff/source/libtiff/tif_lzw.c" >"$licences/tiff/LZW"
  # conda-forge's package lacks the licence of the code that libjpeg-turbo began from.
  install_packages libjpeg62-turbo
  cp /usr/share/doc/libjpeg62-turbo/copyright "$licences/libjpeg-turbo"
}

# build_wheel PYTHON_VERSION
build_wheel() {
  use_conda_packages "python-$1" --with-deps "python=$1" pip || die "conda-forge has no Python $1"
  rm -rf "$work/unrepaired"
  "$conda_prefix/bin/python" -m pip wheel -v --disable-pip-version-check --no-deps --wheel-dir "$work/unrepaired" "$root" \
    -C "build-dir=$work/cmake" -C "cmake.define.RESTRIDE_WHEEL_LICENCES=$licences" \
    -C cmake.define.RESTRIDE_CUDA=ON -C cmake.define.RESTRIDE_CUDNN=ON -C cmake.define.HDF5_USE_STATIC_LIBRARIES=ON \
    -C "cmake.define.CMAKE_CXX_STANDARD_LIBRARIES=-L$static/lib -L$prefix/lib -Wl,--as-needed ${indirect[*]/#/-l}" \
    -C cmake.define.CMAKE_SHARED_LINKER_FLAGS=-Wl,--no-undefined
  if grep -rh --include='unity_*.cxx' not_built "$work/cmake"; then
    die "the wheel would lack what is listed above"
  fi
  LD_LIBRARY_PATH=$prefix/lib auditwheel repair --plat manylinux_2_28_x86_64 --only-plat --wheel-dir "$root/dist" \
    "$work"/unrepaired/*.whl
}

(($# > 0)) || set -- "$(python3 -c 'import sysconfig; print(sysconfig.get_python_version())')"
install_packages cmake:cmake ninja-build:ninja dpkg-dev:dpkg-source jq:jq m4:m4 debian-archive-keyring ca-certificates
use_python_packages tools/wheel-requirements.txt
use_debian_sources
use_compilers
build_static_libraries
collect_licences
for version; do
  build_wheel "$version"
done
ls -l "$root"/dist/*.whl
