if(NOT TARGET restride::dlpack)
  message(FATAL_ERROR "The Python package needs DLPack's header, which is not installed and could not be downloaded. "
                      "Install dlpack (conda-forge) or libdlpack-dev (Debian, Ubuntu), or pass "
                      "-DRESTRIDE_DLPACK_INCLUDE_DIR=<the folder with dlpack/dlpack.h>.")
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind CONFIG REQUIRED)

# The build folder holds an importable package: put its python/ on PYTHONPATH.
set(package ${PROJECT_BINARY_DIR}/python/restride)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} restride/*.py restride/*.pyi restride/py.typed)
foreach(source IN LISTS sources)
  configure_file(${source} ${PROJECT_BINARY_DIR}/python/${source} COPYONLY)
endforeach()

set(module_exports ${CMAKE_CURRENT_BINARY_DIR}/exports.map)
file(CONFIGURE OUTPUT ${module_exports} CONTENT "{ global: PyInit_*; local: *; };")

# restride_add_module(TARGET NAME LIBRARY SOURCE...) builds restride.NAME, and installs it with the library that it binds.
function(restride_add_module target name library)
  nanobind_add_module(${target} NOMINSIZE NB_SUPPRESS_WARNINGS ${ARGN})
  restride_configure_target(${target})
  restride_compile_by_folder(${target})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/converters)
  target_link_libraries(${target} PRIVATE ${library} restride::dlpack ${CMAKE_DL_LIBS})
  target_link_options(${target} PRIVATE LINKER:--version-script=${module_exports})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN)
  if(SKBUILD)
    install(TARGETS ${target} LIBRARY DESTINATION restride COMPONENT python)
    # A wheel cannot hold symbolic links, so the library goes in once, under the name that the loader asks for.
    set_target_properties(${library} PROPERTIES
      VERSION ${PROJECT_VERSION_MAJOR} INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS ${library} LIBRARY DESTINATION restride COMPONENT python NAMELINK_SKIP)
  endif()
endfunction()

restride_add_module(restride_python _core restride
  allocation.cpp arguments.cpp array_export.cpp array_import.cpp container.cpp dlpack_export.cpp dlpack_import.cpp
  interpreter.cpp module.cpp one_line.cpp stack.cpp storage.cpp streams.cpp verbs.cpp)

if(TARGET nanobind-static)
  set_target_properties(nanobind-static PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endif()

# Files have a module of their own, so that `import restride` needs none of their libraries.
if(TARGET restride_files)
  restride_add_module(restride_python_files _files restride_files
    arguments.cpp files/module.cpp interpreter.cpp storage.cpp streams.cpp)
  add_dependencies(restride_python restride_python_files)
endif()

if(TARGET restride::cudnn)
  add_subdirectory(cudnn)
endif()

if(SKBUILD AND TARGET restride_cli)
  add_dependencies(restride_python restride_cli)
  set_target_properties(restride_cli PROPERTIES INSTALL_RPATH $ORIGIN/..)
  install(TARGETS restride_cli RUNTIME DESTINATION restride/bin COMPONENT python)
endif()

if(RESTRIDE_WHEEL_LICENCES)
  install(DIRECTORY ${RESTRIDE_WHEEL_LICENCES}/ DESTINATION ${SKBUILD_METADATA_DIR}/licenses/bundled COMPONENT python)
endif()
