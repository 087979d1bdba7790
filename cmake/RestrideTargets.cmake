# Settings that all of the project's own targets share.

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
endif()

set(RESTRIDE_WHEEL_LICENCES "" CACHE PATH "For tools/wheel.sh: the licences of what a self-contained wheel bundles")
if(RESTRIDE_WHEEL_LICENCES)
  # manylinux promises only an old libstdc++, and loading the system's would keep conda's PyTorch from its own.
  add_link_options(-static-libstdc++ LINKER:--gc-sections)
endif()
if(SKBUILD)
  # With the old kind of search path, the interpreter's own applies too. So in conda, conda's libstdc++ is loaded.
  add_link_options(LINKER:--disable-new-dtags)
endif()

function(restride_configure_target target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF
    CXX_SCAN_FOR_MODULES OFF
    POSITION_INDEPENDENT_CODE ON
    C_VISIBILITY_PRESET hidden
    CXX_VISIBILITY_PRESET hidden
    CUDA_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON)
  # Nobody replaces an exported function, so its own library may inline it.
  # CMake 3.25 cannot select C++20 for nvcc, so the flag is passed by hand.
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-fno-semantic-interposition>"
    "$<$<COMPILE_LANGUAGE:CUDA>:-std=c++20;-Xcompiler=-Wall>")
  # To compile faster, GCC may use 1 GB before it collects garbage.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:--param=ggc-min-heapsize=1000000>)
  if(RESTRIDE_WERROR)
    target_compile_options(${target} PRIVATE
      "$<$<COMPILE_LANGUAGE:C,CXX>:-Werror>"
      "$<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>")
  endif()
endfunction()

set(restride_exports ${PROJECT_BINARY_DIR}/exports.map)
configure_file(${CMAKE_CURRENT_LIST_DIR}/exports.map.in ${restride_exports} @ONLY)

function(restride_limit_exports target)
  target_link_options(${target} PRIVATE LINKER:--version-script=${restride_exports} LINKER:-Bsymbolic-functions)
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${restride_exports})
endfunction()

# restride_compile_by_folder(TARGET [APART REGEX] [TOGETHER REGEX...]) compiles the sources of each folder as one, except
# those whose path matches APART. That is up to three times as fast, as they share the standard library's templates. So
# they share their unnamed namespace too. The folders that match one of TOGETHER count as one folder.
function(restride_compile_by_folder target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" APART TOGETHER)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE path)
    if(NOT arg_APART OR NOT path MATCHES "${arg_APART}")
      cmake_path(GET path PARENT_PATH folder)
      foreach(folders IN LISTS arg_TOGETHER)
        if(folder MATCHES "^(${folders})$")
          set(folder ${folders})
        endif()
      endforeach()
      string(MAKE_C_IDENTIFIER "in_${folder}" group)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()
