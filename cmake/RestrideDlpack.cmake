# Looks for DLPack's header: in RESTRIDE_DLPACK_INCLUDE_DIR if that is set, else installed, else a pinned download.
# Under pip it is always the one that pyproject.toml asks for, since Debian's and Ubuntu's cannot share writable arrays.
# Sets restride_dlpack_include to its folder, or to nothing, and RESTRIDE_DLPACK_SUMMARY to what can be built with it.
# DLPack's CMake package is not used, because it misreports its version.

set(RESTRIDE_DLPACK_INCLUDE_DIR "" CACHE PATH "The folder that holds dlpack/dlpack.h; searched for if empty")

function(restride_download_dlpack result)
  set(commit 3ea601bb413074c49a77c4ce3218bc08f8c4703c)  # Release 1.1.
  set(folder ${PROJECT_BINARY_DIR}/_deps)
  if(NOT EXISTS ${folder}/dlpack-${commit} AND NOT FETCHCONTENT_FULLY_DISCONNECTED)
    file(DOWNLOAD https://github.com/dmlc/dlpack/archive/${commit}.tar.gz ${folder}/dlpack.tar.gz
         STATUS status TLS_VERIFY ON TIMEOUT 30)
    if(status MATCHES "^0;")
      file(ARCHIVE_EXTRACT INPUT ${folder}/dlpack.tar.gz DESTINATION ${folder})
    endif()
  endif()
  set(${result} ${folder}/dlpack-${commit}/include PARENT_SCOPE)
endfunction()

function(restride_find_dlpack)
  if(RESTRIDE_DLPACK_INCLUDE_DIR)
    set(header_folder ${RESTRIDE_DLPACK_INCLUDE_DIR})
    if(NOT EXISTS ${header_folder}/dlpack/dlpack.h)
      message(FATAL_ERROR "${header_folder} has no dlpack/dlpack.h. Mend RESTRIDE_DLPACK_INCLUDE_DIR, or empty it.")
    endif()
  elseif(SKBUILD)
    execute_process(COMMAND ${Python_EXECUTABLE} -c "import importlib.util as u; print(u.find_spec('tvm_ffi').origin)"
                    OUTPUT_VARIABLE package OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    cmake_path(REPLACE_FILENAME package include OUTPUT_VARIABLE header_folder)
    if(NOT EXISTS ${header_folder}/dlpack/dlpack.h)
      message(FATAL_ERROR "The Python package needs the header of DLPack 1.x. pip fetches it with apache-tvm-ffi, unless "
                          "given --no-build-isolation. Install that package, or pass "
                          "-C cmake.define.RESTRIDE_DLPACK_INCLUDE_DIR=<the folder with dlpack/dlpack.h>.")
    endif()
  else()
    find_path(header_folder dlpack/dlpack.h NO_CACHE)
    if(NOT header_folder)
      restride_download_dlpack(header_folder)
    endif()
  endif()
  if(NOT EXISTS ${header_folder}/dlpack/dlpack.h)
    set(restride_dlpack_include "" PARENT_SCOPE)
    set(RESTRIDE_DLPACK_SUMMARY "none in this build: install dlpack (conda-forge) or libdlpack-dev" PARENT_SCOPE)
    return()
  endif()

  file(READ ${header_folder}/dlpack/dlpack.h header)
  if(header MATCHES "#define DLPACK_MAJOR_VERSION ([0-9]+).*#define DLPACK_MINOR_VERSION ([0-9]+)")
    set(summary "${CMAKE_MATCH_1}.${CMAKE_MATCH_2}, versioned and legacy tensors")
    # Only a 1.x header is remembered, so that installing one later takes effect. pip's is in a temporary folder.
    if(NOT SKBUILD)
      set_property(CACHE RESTRIDE_DLPACK_INCLUDE_DIR PROPERTY VALUE ${header_folder})
    endif()
  else()
    string(REGEX MATCH "#define DLPACK_VERSION 0*([0-9])" version "${header}")
    set(summary "0.${CMAKE_MATCH_1}, legacy tensors only: build against DLPack 1.x to share read-only arrays")
  endif()
  set(restride_dlpack_include ${header_folder} PARENT_SCOPE)
  set(RESTRIDE_DLPACK_SUMMARY ${summary} PARENT_SCOPE)
endfunction()

if(RESTRIDE_BUILD_DLPACK OR RESTRIDE_BUILD_PYTHON)
  restride_find_dlpack()
else()
  set(RESTRIDE_DLPACK_SUMMARY "none in this build: RESTRIDE_BUILD_DLPACK is OFF")
endif()
message(STATUS "restride: DLPack ${RESTRIDE_DLPACK_SUMMARY}")
