# Each floor uses only those above it in this list. docs/architecture.md says what they hold.
# The tests link this library itself, to reach hidden symbols.
add_library(restride_files_internal STATIC
  io/cursor.cpp io/folder.cpp io/input_file.cpp io/messages.cpp io/output_file.cpp io/output_siblings.cpp
  io/publishing.cpp io/system.cpp io/workers.cpp
  model/array_info.cpp model/attributes.cpp model/box.cpp model/layout_record.cpp model/offset_io.cpp
  model/reader.cpp model/text.cpp
  plan/chunking.cpp plan/conventions.cpp plan/dimension_order.cpp plan/dimensions.cpp plan/move.cpp plan/packing.cpp
  plan/picking.cpp plan/recast.cpp plan/relayout.cpp plan/rule.cpp plan/schedule.cpp plan/selection.cpp
  plan/assembly.cpp plan/edits.cpp plan/likeness.cpp
  stream/assembled_reader.cpp
  stream/chunks.cpp stream/pipeline.cpp stream/recast_reader.cpp stream/route.cpp stream/saturation.cpp
  stream/scratch.cpp stream/sparse_tiles.cpp stream/split_shape.cpp stream/subarrays.cpp stream/texts.cpp
  stream/transfer.cpp stream/verification.cpp
  formats/foreign_formats.cpp formats/list.cpp formats/opened.cpp
  calls/arguments.cpp calls/conversion.cpp calls/losses.cpp)
restride_configure_target(restride_files_internal)
target_include_directories(restride_files_internal PUBLIC ${PROJECT_SOURCE_DIR}/converters ${PROJECT_SOURCE_DIR}/src)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # It sees overlapping copies wherever a literal is put in front of a string (GCC's bug 105329).
  target_compile_options(restride_files_internal PUBLIC -Wno-restrict)
endif()
# Most of this code handles names and messages, so it inlines less, and compiles faster.
target_compile_options(restride_files_internal PRIVATE $<$<CXX_COMPILER_ID:GNU>:--param=inline-unit-growth=5>)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
target_link_libraries(restride_files_internal PUBLIC restride::restride PRIVATE Threads::Threads ZLIB::ZLIB)

# restride_use_library(FOUND NAME HEADER [HEADER_FOLDER]) links an optional library, as not every distribution has a CMake
# package for it. -DCMAKE_DISABLE_FIND_PACKAGE_lib<NAME>=ON leaves it out even where it is installed.
function(restride_use_library found name header)
  string(TOUPPER RESTRIDE_LIB${name} prefix)
  find_path(${prefix}_INCLUDE_DIR ${header} PATH_SUFFIXES ${ARGN})
  find_library(${prefix}_LIBRARY ${name})
  set(${found} OFF PARENT_SCOPE)
  if(${prefix}_INCLUDE_DIR AND ${prefix}_LIBRARY AND NOT CMAKE_DISABLE_FIND_PACKAGE_lib${name})
    target_include_directories(restride_files_internal SYSTEM PRIVATE ${${prefix}_INCLUDE_DIR})
    target_link_libraries(restride_files_internal PRIVATE ${${prefix}_LIBRARY})
    set(${found} ON PARENT_SCOPE)
  endif()
endfunction()

restride_use_library(restride_has_zip zip zip.h)
if(restride_has_zip)
  target_sources(restride_files_internal PRIVATE io/zip/archive.cpp io/zip/archive_writer.cpp io/zip/zip_source.cpp)
endif()
add_subdirectory(codecs)

# Three formats need it. -DCMAKE_DISABLE_FIND_PACKAGE_HDF5=ON leaves it out even where it is installed.
find_package(HDF5 1.10.5 COMPONENTS C)

# toml++ is used as headers alone.
find_path(RESTRIDE_TOML_INCLUDE_DIR toml++/toml.h)
if(RESTRIDE_TOML_INCLUDE_DIR AND NOT CMAKE_DISABLE_FIND_PACKAGE_tomlplusplus)
  target_sources(restride_files_internal PRIVATE calls/recipe.cpp)
  target_include_directories(restride_files_internal SYSTEM PRIVATE ${RESTRIDE_TOML_INCLUDE_DIR})
else()
  message(STATUS "restride: no recipes, for want of libtomlplusplus-dev")
  target_sources(restride_files_internal PRIVATE calls/recipe_not_built.cpp)
endif()

# Each format's folder names its own sources and libraries.
file(GLOB formats CONFIGURE_DEPENDS formats/*/CMakeLists.txt)
foreach(format IN LISTS formats)
  cmake_path(GET format PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
add_subdirectory(preview)

# Each format has a namespace of its own, and the first two share the JSON library's templates.
restride_compile_by_folder(restride_files_internal TOGETHER
  "formats/(safetensors|zarr)" "formats/(cifar|idx|keras|npy|npz|onnx|pytorch|raw)" "formats/(matlab|netcdf3|nifti|tiff)"
  "codecs|io|io/zip|model")

add_library(restride_files SHARED
  calls/batch.cpp calls/convert.cpp calls/inspect.cpp calls/load.cpp calls/save.cpp
  c_api/calls.cpp c_api/result.cpp)
add_library(restride::files ALIAS restride_files)
restride_configure_target(restride_files)
restride_limit_exports(restride_files)
restride_compile_by_folder(restride_files)
target_link_libraries(restride_files
  PUBLIC restride::restride PRIVATE -Wl,--whole-archive restride_files_internal -Wl,--no-whole-archive)
# HDF5 and `fork` keep pointers to its code, so it is never unloaded.
target_link_options(restride_files PRIVATE LINKER:-z,nodelete)
set_target_properties(restride_files PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} INSTALL_RPATH_USE_LINK_PATH ON)
