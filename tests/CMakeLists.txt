find_package(GTest REQUIRED)

add_library(restride_test_support STATIC support/copy_case.cpp support/fused_case.cpp support/fused_reference.cpp)
restride_configure_target(restride_test_support)
target_include_directories(restride_test_support PUBLIC
  ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(restride_test_support PUBLIC GTest::gtest)

# Float64 arrays, and references for operations on them. It brings restride::restride with it.
add_library(restride_test_references STATIC EXCLUDE_FROM_ALL support/host_array.cpp support/window_references.cpp)
restride_configure_target(restride_test_references)
target_link_libraries(restride_test_references PUBLIC restride_test_support restride::restride)

# restride_add_test(NAME [OPTIMISED] SOURCES ... LIBRARIES ... [LABELS ...]) builds a GoogleTest program and registers it.
# Most spend their time in the libraries, and compile twice as fast without optimisation. OPTIMISED is for the others.
# Link restride::restride to test public calls, or restride_internal to reach hidden symbols; never both.
function(restride_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg OPTIMISED "" "SOURCES;LIBRARIES;LABELS")
  add_executable(${name} ${arg_SOURCES})
  restride_configure_target(${name})
  if(NOT arg_OPTIMISED)
    target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
  endif()
  target_link_libraries(${name} PRIVATE restride_test_support ${arg_LIBRARIES} GTest::gtest_main)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES LABELS "${arg_LABELS}")
endfunction()

set(restride_simulation_folder ${CMAKE_CURRENT_BINARY_DIR}/simulation/lib)
set(restride_simulation_environment
  LD_LIBRARY_PATH=path_list_prepend:${restride_simulation_folder} RESTRIDE_REQUIRE_GPU=set:1)
set(restride_simulation_environment ${restride_simulation_environment} PARENT_SCOPE) # For the examples.

# restride_simulate_test(NAME [ARGUMENT...]) registers NAME_simulated, which runs NAME on the mocks in simulation/.
function(restride_simulate_test name)
  add_dependencies(${name} restride_simulation)
  add_test(NAME ${name}_simulated COMMAND ${name} ${ARGN})
  set_tests_properties(${name}_simulated PROPERTIES ENVIRONMENT_MODIFICATION "${restride_simulation_environment}")
endfunction()

# restride_add_gpu_test(NAME SOURCES ... LIBRARIES ...) is for a program that reaches the GPU through restride alone,
# with the fixture in support/device_test.hpp. It registers NAME, which is skipped without a GPU, and NAME_simulated.
function(restride_add_gpu_test name)
  restride_add_test(${name} ${ARGN} LABELS gpu)
  # "0 tests" alone is also printed when every test fails, as they do after one kernel has faulted.
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "PASSED  . 0 tests...  SKIPPED ")
  restride_simulate_test(${name})
endfunction()

# docs/ writes each block of code in the manual here, as a file to include.
set(restride_samples_folder ${CMAKE_CURRENT_BINARY_DIR}/docs/samples)

add_subdirectory(simulation)
add_subdirectory(cuda)
if(RESTRIDE_HAS_CUDNN)
  add_subdirectory(cudnn)
endif()

if(RESTRIDE_BUILD_TOOLS)
  add_subdirectory(files)
  restride_add_test(diagnosis_test SOURCES cli/diagnosis_test.cpp LIBRARIES restride_diagnosis)
endif()
add_subdirectory(cpu)

add_subdirectory(layout)
add_subdirectory(plan)
add_subdirectory(tensor)
add_subdirectory(install)
add_subdirectory(c_api)
add_subdirectory(docs)
add_subdirectory(compatibility)
add_subdirectory(compatibility/0.2)
add_subdirectory(julia)
add_subdirectory(xtensor)
add_subdirectory(adapters)
if(RESTRIDE_BUILD_TOOLS)
  add_subdirectory(bench)
endif()
add_subdirectory(dlpack)
add_subdirectory(fuzz)
