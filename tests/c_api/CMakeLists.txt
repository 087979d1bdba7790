function(restride_add_c_test name)
  add_executable(${name} ${name}.c)
  restride_configure_target(${name})
  target_compile_options(${name} PRIVATE -pedantic)
  target_link_libraries(${name} PRIVATE restride::restride ${ARGN})
  set_target_properties(${name} PROPERTIES
    C_STANDARD 99 C_EXTENSIONS OFF RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  add_test(NAME ${name} COMMAND ${name})
endfunction()

find_package(Threads REQUIRED)
restride_add_c_test(c_api_test Threads::Threads)

if(TARGET restride::files)
  restride_add_c_test(c_api_files_test restride::files)
endif()

# It reaches the GPU through restride alone, so it builds without CUDA too.
restride_add_c_test(c_api_gpu_test)
set_tests_properties(c_api_gpu_test PROPERTIES LABELS gpu SKIP_RETURN_CODE 77)
restride_simulate_test(c_api_gpu_test)

if(RESTRIDE_HAS_CUDNN AND RESTRIDE_CUDNN_LIBRARY)
  restride_add_c_test(c_api_cudnn_test restride::cudnn m)
  set_tests_properties(c_api_cudnn_test PROPERTIES LABELS gpu SKIP_RETURN_CODE 77)
  restride_simulate_test(c_api_cudnn_test 3)
endif()
