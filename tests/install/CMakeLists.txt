if(RESTRIDE_HAS_CUDA)
  add_test(NAME architectures_test COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/architectures_test.sh ${CMAKE_CUDA_COMPILER})
endif()

if(NOT RESTRIDE_INSTALL OR NOT TARGET restride_cli)
  return()
endif()

set(components "")
foreach(component cudnn dlpack files)
  if(TARGET restride::${component})
    list(APPEND components ${component})
  endif()
endforeach()
add_test(NAME install_test COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install_test.sh ${PROJECT_BINARY_DIR}
  "-DCOMPONENTS=${components}" -DRESTRIDE_DLPACK_INCLUDE_DIR=${restride_dlpack_include}
  -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER} "-DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS}")
