# The manual's samples that are compiled. pytest runs the rest, and checks that none is left out.
find_program(RESTRIDE_TEST_PYTHON python3 REQUIRED)
file(GLOB_RECURSE pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md)
list(APPEND pages ${PROJECT_SOURCE_DIR}/README.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages} samples.py)
execute_process(COMMAND ${RESTRIDE_TEST_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/samples.py ${restride_samples_folder}
  COMMAND_ERROR_IS_FATAL ANY)

add_compile_definitions(RESTRIDE_SAMPLES="${restride_samples_folder}")
include_directories(${restride_samples_folder} ${PROJECT_SOURCE_DIR}/tests)

restride_add_test(manual_test SOURCES host_samples_test.cpp LIBRARIES restride_test_references)

if(TARGET restride::files)
  restride_add_test(manual_files_test SOURCES files_samples_test.cpp LIBRARIES restride::files)
  restride_add_c_test(manual_files_c_test restride::files)
  restride_add_test(manual_toy_format_test SOURCES toy_format_test.cpp LIBRARIES restride_files_internal)
endif()

if(NOT RESTRIDE_HAS_CUDNN OR NOT RESTRIDE_CUDNN_LIBRARY)
  return()
endif()

restride_add_gpu_test(manual_cudnn_test SOURCES cudnn_samples_test.cpp LIBRARIES restride::cudnn restride_test_references)
restride_add_gpu_test(manual_toy_operation_test SOURCES toy_operation_test.cpp
  LIBRARIES restride_cudnn_internal restride_cudnn_test_support)

restride_add_c_test(manual_c_test restride::cudnn)
set_tests_properties(manual_c_test PROPERTIES LABELS gpu SKIP_RETURN_CODE 77)
restride_simulate_test(manual_c_test)

if(RESTRIDE_INSTALL)
  set(prefix ${CMAKE_CURRENT_BINARY_DIR}/prefix)
  add_test(NAME manual_cmake_install COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${prefix})
  add_test(NAME manual_cmake_test COMMAND ${CMAKE_CTEST_COMMAND}
    --build-and-test ${CMAKE_CURRENT_SOURCE_DIR}/project ${CMAKE_CURRENT_BINARY_DIR}/project
    --build-generator ${CMAKE_GENERATOR}
    --build-options -DSAMPLES=${restride_samples_folder} -DCMAKE_PREFIX_PATH=${prefix}
                    -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER} "-DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS}"
    --test-command my_program)
  set_tests_properties(manual_cmake_install PROPERTIES FIXTURES_SETUP manual_prefix)
  set_tests_properties(manual_cmake_test PROPERTIES FIXTURES_REQUIRED manual_prefix)
endif()
