# The libFuzzer program, which tools/fuzz.sh builds with Clang. A project of its own, which has restride as a part.
cmake_minimum_required(VERSION 3.22)
project(restride_fuzzers LANGUAGES C CXX)

cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../../..)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# The kernels are not what is fuzzed, so they are compiled for no vector instructions.
add_compile_options(-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS -DHWY_COMPILE_ONLY_STATIC
  -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
add_link_options(-fsanitize=address,undefined)

set(RESTRIDE_CUDA OFF CACHE STRING "")
set(RESTRIDE_BUILD_DLPACK ON CACHE BOOL "")
set(RESTRIDE_BUILD_FILES ON CACHE BOOL "")
add_subdirectory(${root} restride EXCLUDE_FROM_ALL)

find_package(ZLIB REQUIRED)
file(GLOB targets CONFIGURE_DEPENDS ../*.cpp)
list(FILTER targets EXCLUDE REGEX "_test\\.cpp$")
add_executable(fuzzer entry.cpp ${targets})
target_include_directories(fuzzer PRIVATE ${root}/tests)
target_link_libraries(fuzzer PRIVATE restride_files_internal restride::dlpack ZLIB::ZLIB)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
