# Each floor uses only those above it in this list. docs/architecture.md says what they hold.
# The tests link this library itself, to reach hidden symbols.
add_library(restride_files_internal STATIC
  io/folder.cpp io/input_file.cpp io/messages.cpp io/output_file.cpp io/output_siblings.cpp io/publishing.cpp
  io/system.cpp
  codecs/byte_order.cpp codecs/gzip.cpp codecs/zlib_cursor.cpp
  model/array_info.cpp model/box.cpp model/layout_record.cpp model/offset_io.cpp
  plan/dimensions.cpp plan/move.cpp plan/picking.cpp plan/recast.cpp plan/relayout.cpp plan/rule.cpp
  plan/schedule.cpp plan/selection.cpp
  stream/pipeline.cpp stream/recast_reader.cpp stream/saturation.cpp stream/scratch.cpp stream/sparse_tiles.cpp
  stream/split_shape.cpp stream/subarrays.cpp stream/transfer.cpp stream/verification.cpp
  formats/foreign_formats.cpp formats/list.cpp formats/opened.cpp
  calls/arguments.cpp calls/conversion.cpp)
restride_configure_target(restride_files_internal)
target_include_directories(restride_files_internal PUBLIC ${PROJECT_SOURCE_DIR}/converters ${PROJECT_SOURCE_DIR}/src)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
target_link_libraries(restride_files_internal PUBLIC restride::restride PRIVATE Threads::Threads ZLIB::ZLIB)

# Not every distribution installs a CMake package file for libzip.
find_path(RESTRIDE_LIBZIP_INCLUDE_DIR zip.h)
find_library(RESTRIDE_LIBZIP_LIBRARY zip)
if(RESTRIDE_LIBZIP_INCLUDE_DIR AND RESTRIDE_LIBZIP_LIBRARY AND NOT CMAKE_DISABLE_FIND_PACKAGE_libzip)
  set(restride_has_zip ON)
  target_sources(restride_files_internal PRIVATE io/zip/archive.cpp io/zip/archive_writer.cpp io/zip/zip_source.cpp)
  target_include_directories(restride_files_internal SYSTEM PRIVATE ${RESTRIDE_LIBZIP_INCLUDE_DIR})
  target_link_libraries(restride_files_internal PRIVATE ${RESTRIDE_LIBZIP_LIBRARY})
endif()

# Each format's folder names its own sources and libraries.
file(GLOB formats CONFIGURE_DEPENDS formats/*/CMakeLists.txt)
foreach(format IN LISTS formats)
  cmake_path(GET format PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
add_subdirectory(preview)

add_library(restride_files SHARED
  calls/batch.cpp calls/convert.cpp calls/inspect.cpp calls/load.cpp calls/save.cpp
  c_api/calls.cpp c_api/result.cpp)
add_library(restride::files ALIAS restride_files)
restride_configure_target(restride_files)
restride_limit_exports(restride_files)
target_link_libraries(restride_files
  PUBLIC restride::restride PRIVATE -Wl,--whole-archive restride_files_internal -Wl,--no-whole-archive)
# HDF5 and `fork` keep pointers to its code, so it is never unloaded.
target_link_options(restride_files PRIVATE LINKER:-z,nodelete)
set_target_properties(restride_files PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} INSTALL_RPATH_USE_LINK_PATH ON)
