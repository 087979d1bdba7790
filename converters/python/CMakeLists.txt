if(NOT TARGET restride::dlpack)
  message(FATAL_ERROR "The Python package needs DLPack's header, which is not installed and could not be downloaded. "
                      "Install dlpack (conda-forge) or libdlpack-dev (Debian, Ubuntu), or pass "
                      "-DRESTRIDE_DLPACK_INCLUDE_DIR=<the folder with dlpack/dlpack.h>.")
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(restride_python NOMINSIZE NB_SUPPRESS_WARNINGS
  allocation.cpp arguments.cpp array_export.cpp array_import.cpp container.cpp dlpack_export.cpp dlpack_import.cpp
  interpreter.cpp module.cpp one_line.cpp stack.cpp storage.cpp streams.cpp verbs.cpp)
restride_configure_target(restride_python)
target_include_directories(restride_python PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/converters)
target_link_libraries(restride_python PRIVATE restride::dlpack ${CMAKE_DL_LIBS})

# The build folder holds an importable package: put its python/ on PYTHONPATH.
set(package ${PROJECT_BINARY_DIR}/python/restride)
set_target_properties(restride_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN)
file(MAKE_DIRECTORY ${package})
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} restride/*.py restride/*.pyi restride/py.typed)
foreach(source IN LISTS sources)
  configure_file(${source} ${PROJECT_BINARY_DIR}/python/${source} COPYONLY)
endforeach()

if(SKBUILD)
  install(TARGETS restride_python LIBRARY DESTINATION restride COMPONENT python)
  # A wheel cannot hold symbolic links, so the library goes in once, under the name that the loader asks for.
  install(PROGRAMS $<TARGET_FILE:restride> DESTINATION restride RENAME $<TARGET_SONAME_FILE_NAME:restride>
          COMPONENT python)
endif()

# Files have a module of their own, so that `import restride` needs none of their libraries.
if(TARGET restride_files)
  nanobind_add_module(restride_python_files NB_SUPPRESS_WARNINGS arguments.cpp files/module.cpp interpreter.cpp
                      storage.cpp streams.cpp)
  restride_configure_target(restride_python_files)
  target_include_directories(restride_python_files PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/converters)
  target_link_libraries(restride_python_files PRIVATE restride::files restride::dlpack)
  set_target_properties(restride_python_files PROPERTIES
    OUTPUT_NAME _files LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN)
  add_dependencies(restride_python restride_python_files)
  if(SKBUILD)
    install(TARGETS restride_python_files LIBRARY DESTINATION restride COMPONENT python)
    install(PROGRAMS $<TARGET_FILE:restride_files> DESTINATION restride
            RENAME $<TARGET_SONAME_FILE_NAME:restride_files> COMPONENT python)
  endif()
  if(SKBUILD AND TARGET restride_cli)
    add_dependencies(restride_python restride_cli)
    set_target_properties(restride_cli PROPERTIES INSTALL_RPATH $ORIGIN/..)
    install(TARGETS restride_cli RUNTIME DESTINATION restride/bin COMPONENT python)
  endif()
endif()

if(TARGET restride::cudnn)
  add_subdirectory(cudnn)
endif()
