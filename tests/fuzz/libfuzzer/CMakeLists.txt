# The libFuzzer program, which tools/fuzz.sh builds with Clang. A project of its own, so that only the parsers and what
# they call are compiled with the sanitizers.
cmake_minimum_required(VERSION 3.22)
project(restride_fuzzers LANGUAGES CXX)

cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../../..)
list(APPEND CMAKE_MODULE_PATH ${root}/cmake)
set(RESTRIDE_BUILD_DLPACK ON)
include(RestrideDlpack)
find_package(nlohmann_json 3 REQUIRED)
find_package(ZLIB REQUIRED)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# Most of the time goes into instrumenting the standard library, which files that are compiled together share.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 14)
add_compile_options(-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS -ffunction-sections
  -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
# Dropping unused functions also drops their calls to the kernels, which are not built.
add_link_options(-fsanitize=fuzzer,address,undefined LINKER:--gc-sections,-z,start-stop-gc)

set(files ${root}/converters/files)
file(GLOB sources CONFIGURE_DEPENDS ${root}/src/layout/*.cpp ${files}/io/*.cpp ${files}/model/*.cpp
  ${files}/formats/npy/*.cpp ${files}/formats/safetensors/*.cpp ${files}/formats/idx/*.cpp)
foreach(name codecs/byte_order codecs/gzip formats/foreign_formats plan/move plan/relayout plan/rule)
  list(APPEND sources ${files}/${name}.cpp)
endforeach()
foreach(name src/tensor_view src/tensor src/device converters/dlpack/import converters/dlpack/element_type)
  list(APPEND sources ${root}/${name}.cpp)
endforeach()
add_library(parsers STATIC ${sources})
target_include_directories(parsers PUBLIC ${root}/include ${root}/src ${root}/converters ${root}/tests)
target_include_directories(parsers SYSTEM PUBLIC ${restride_dlpack_include})
target_link_libraries(parsers PUBLIC nlohmann_json::nlohmann_json ZLIB::ZLIB)

file(GLOB targets CONFIGURE_DEPENDS ../*.cpp)
list(FILTER targets EXCLUDE REGEX "_test\\.cpp$")
add_executable(fuzzer entry.cpp ${targets})
target_link_libraries(fuzzer PRIVATE parsers)
