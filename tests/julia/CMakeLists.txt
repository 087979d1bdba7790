set(RESTRIDE_TEST_JULIA "" CACHE FILEPATH "The julia program with which to test the Julia package")
if(NOT RESTRIDE_TEST_JULIA)
  return()
endif()

set(package ${PROJECT_SOURCE_DIR}/converters/julia)
set(julia ${RESTRIDE_TEST_JULIA} --startup-file=no --project=${package})
add_test(NAME julia_test COMMAND ${julia} -O0 ${package}/test/runtests.jl)
add_test(NAME julia_example COMMAND ${julia} ${PROJECT_SOURCE_DIR}/examples/flux.jl)
add_test(NAME julia_benchmark_test COMMAND ${julia} -O0 ${package}/bench/permutedims.jl 2 3 4 5)
add_test(NAME compatibility_julia_test COMMAND ${julia} -O0 ${PROJECT_SOURCE_DIR}/tests/compatibility/program.jl)
add_test(NAME compatibility_0_2_julia_test
  COMMAND ${julia} -O0 ${PROJECT_SOURCE_DIR}/tests/compatibility/0.2/program.jl $<$<TARGET_EXISTS:restride_files>:files>)
set_tests_properties(julia_example PROPERTIES PASS_REGULAR_EXPRESSION "\\(64, 48, 3, 8\\) false true true\n$")
# The last colon keeps Julia's own depots, which hold its compiled standard library.
set(environment "RESTRIDE_LIBRARY=$<TARGET_FILE:restride>;JULIA_DEPOT_PATH=${CMAKE_CURRENT_BINARY_DIR}/depot:")
set_tests_properties(julia_test julia_example julia_benchmark_test compatibility_julia_test compatibility_0_2_julia_test
  PROPERTIES ENVIRONMENT "${environment}")

if(TARGET restride::files)
  add_test(NAME julia_files_test COMMAND ${julia} -O0 ${package}/test/files.jl)
  add_test(NAME manual_julia_files_test
    COMMAND ${julia} -O0 ${PROJECT_SOURCE_DIR}/tests/docs/files_sample.jl ${restride_samples_folder})
  set_tests_properties(julia_files_test manual_julia_files_test PROPERTIES
    ENVIRONMENT "RESTRIDE_LIBRARY=$<TARGET_FILE:restride>;JULIA_DEPOT_PATH=${CMAKE_CURRENT_BINARY_DIR}/depot:")
endif()

# On the simulated GPU. The package looks for librestride_cudnn where it finds librestride: here, on the loader's path.
if(TARGET restride_simulated_cudnn)
  add_test(NAME julia_cudnn_test_simulated COMMAND ${julia} -O0 ${package}/test/cudnn.jl)
  add_test(NAME julia_cuda_test_simulated COMMAND ${julia} -O0 ${package}/test/cuda.jl)
  add_test(NAME julia_cudnn_example_simulated COMMAND ${julia} -O0 ${PROJECT_SOURCE_DIR}/examples/convolution.jl 2)
  set_tests_properties(julia_cudnn_example_simulated PROPERTIES PASS_REGULAR_EXPRESSION "\\(2, 32, 60, 60\\) true\n$")
  foreach(name manual_julia_test manual_julia_test_simulated)
    add_test(NAME ${name} COMMAND ${julia} -O0 ${PROJECT_SOURCE_DIR}/tests/docs/cudnn_sample.jl ${restride_samples_folder})
  endforeach()
  set_tests_properties(manual_julia_test PROPERTIES LABELS gpu SKIP_RETURN_CODE 77 ENVIRONMENT "${environment}")
  set_tests_properties(julia_cudnn_test_simulated julia_cuda_test_simulated julia_cudnn_example_simulated
    manual_julia_test_simulated PROPERTIES
    ENVIRONMENT "RESTRIDE_LIBRARY=$<TARGET_SONAME_FILE_NAME:restride>;JULIA_DEPOT_PATH=${CMAKE_CURRENT_BINARY_DIR}/depot:"
    ENVIRONMENT_MODIFICATION
      "LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:restride_cudnn>;${restride_simulation_environment}")
endif()
