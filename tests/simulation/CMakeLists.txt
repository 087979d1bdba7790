# Mocks of a GPU and of cuDNN, under the real libraries' names. A program uses them if their folder is on
# LD_LIBRARY_PATH. They check restride's own plumbing by value, and prove nothing about a real GPU.
add_custom_target(restride_simulation)

function(restride_add_simulated_library target name soversion)
  add_library(${target} SHARED ${ARGN})
  restride_configure_target(${target})
  target_include_directories(${target} PRIVATE
    ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
  target_link_options(${target} PRIVATE LINKER:-z,nodelete LINKER:--no-undefined)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} SOVERSION ${soversion} LIBRARY_OUTPUT_DIRECTORY ${restride_simulation_folder})
  add_dependencies(restride_simulation ${target})
endfunction()

# The core's own objects, less those directly in src/cuda, whose calls backend.cpp defines instead.
restride_add_simulated_library(restride_simulated_core restride ${PROJECT_VERSION_MAJOR} backend.cpp
  $<TARGET_OBJECTS:restride> "$<FILTER:$<TARGET_OBJECTS:restride_internal>,EXCLUDE,[.]dir/(./)?cuda/[^/]+$>")
restride_limit_exports(restride_simulated_core)
find_package(Threads REQUIRED)
target_link_libraries(restride_simulated_core PRIVATE hwy::hwy Threads::Threads)
set(cuda_version 13000)
if(RESTRIDE_HAS_CUDA)
  math(EXPR cuda_version "1000 * ${CUDAToolkit_VERSION_MAJOR} + 10 * ${CUDAToolkit_VERSION_MINOR}")
endif()
target_compile_definitions(restride_simulated_core PRIVATE RESTRIDE_SIMULATED_CUDA_VERSION=${cuda_version})

set_property(SOURCE backend.cpp PROPERTY COMPILE_OPTIONS -O1 -ffp-contract=off)
if(RESTRIDE_HAS_CUDNN)
  target_sources(restride_simulated_core PRIVATE layers.cpp)
  set_property(SOURCE layers.cpp PROPERTY COMPILE_OPTIONS -O1)
endif()

if(NOT RESTRIDE_HAS_CUDNN OR NOT RESTRIDE_CUDNN_LIBRARY)
  return()
endif()

restride_add_simulated_library(restride_simulated_cudnn cudnn 9
  cudnn/attention.cpp
  cudnn/call.cpp
  cudnn/convolution.cpp
  cudnn/ctc.cpp
  cudnn/descriptor.cpp
  cudnn/dropout_descriptor.cpp
  cudnn/engines.cpp
  cudnn/execution.cpp
  cudnn/graph.cpp
  cudnn/groups.cpp
  cudnn/operand.cpp
  cudnn/pooling.cpp
  cudnn/rnn.cpp
  cudnn/rnn_network.cpp
  cudnn/rnn_trace.cpp
  cudnn/softmax.cpp
  cudnn/support.cpp
  cudnn/transform.cpp
  cudnn/window.cpp)
set(cudnn_headers ${RESTRIDE_CUDNN_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
target_include_directories(restride_simulated_cudnn SYSTEM PRIVATE ${cudnn_headers})
# dlsym searches a library's dependencies too, so a call that is not defined here is the real cuDNN's.
cmake_path(GET RESTRIDE_CUDNN_LIBRARY PARENT_PATH cudnn_folder)
target_link_libraries(restride_simulated_cudnn PRIVATE restride_simulated_core ${CMAKE_DL_LIBS} -Wl,--no-as-needed)
foreach(part graph ops cnn adv)
  target_link_libraries(restride_simulated_cudnn PRIVATE ${cudnn_folder}/libcudnn_${part}.so.9)
endforeach()

restride_add_test(simulation_test SOURCES graph_test.cpp legacy_test.cpp
  LIBRARIES restride_test_references ${CMAKE_DL_LIBS})
target_include_directories(simulation_test SYSTEM PRIVATE ${cudnn_headers})
add_dependencies(simulation_test restride_simulation)
set_tests_properties(simulation_test PROPERTIES ENVIRONMENT_MODIFICATION "${restride_simulation_environment}")
