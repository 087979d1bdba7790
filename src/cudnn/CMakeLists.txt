# The tests link these objects themselves, to reach hidden symbols.
add_library(restride_cudnn_internal OBJECT
  runtime/constants.cpp
  runtime/generator.cpp
  runtime/handle.cpp
  runtime/library.cpp
  runtime/measurements.cpp
  runtime/session.cpp
  describe/descriptors.cpp
  describe/dimensions.cpp
  describe/roles.cpp
  describe/types.cpp
  describe/window.cpp
  graph/engines.cpp
  graph/graph.cpp
  graph/node.cpp
  graph/run.cpp
  dispatch/call.cpp
  dispatch/decision.cpp
  dispatch/execution.cpp
  dispatch/explain.cpp
  dispatch/run.cpp
  dispatch/staging.cpp
  dispatch/stored_order.cpp
  ops/activation.cpp
  ops/attention/arrangement.cpp
  ops/attention/attention.cpp
  ops/attention/descriptor.cpp
  ops/attention/dot_product.cpp
  ops/attention/flash.cpp
  ops/attention/flash_graph.cpp
  ops/attention/projected.cpp
  ops/attention/pytorch.cpp
  ops/attention/spec.cpp
  ops/attention/steps.cpp
  ops/attention/weights.cpp
  ops/batch_norm.cpp
  ops/convolution/convolution.cpp
  ops/convolution/epilogue.cpp
  ops/convolution/graph.cpp
  ops/convolution/problem.cpp
  ops/convolution/routes.cpp
  ops/ctc.cpp
  ops/dropout.cpp
  ops/elementwise.cpp
  ops/norms.cpp
  ops/pointwise.cpp
  ops/pooling.cpp
  ops/reduction.cpp
  ops/rnn/forward.cpp
  ops/rnn/frameworks.cpp
  ops/rnn/gradient.cpp
  ops/rnn/network.cpp
  ops/rnn/problem.cpp
  ops/rnn/sequences.cpp
  ops/rnn/spec.cpp
  ops/rnn/weights.cpp
  ops/softmax.cpp
  ops/transform/rearrangement.cpp
  ops/transform/transform.cpp)
restride_configure_target(restride_cudnn_internal)
restride_compile_by_folder(restride_cudnn_internal)
target_include_directories(restride_cudnn_internal PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_include_directories(restride_cudnn_internal SYSTEM PUBLIC ${RESTRIDE_CUDNN_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(restride_cudnn_internal PUBLIC restride::restride ${CMAKE_DL_LIBS})

if(RESTRIDE_CUDNN_LIBRARY)
  target_compile_definitions(restride_cudnn_internal PRIVATE RESTRIDE_CUDNN_BUILD_PATH="${RESTRIDE_CUDNN_LIBRARY}")
endif()

add_library(restride_cudnn SHARED c_api/call.cpp c_api/convolution.cpp c_api/pooling.cpp)
add_library(restride::cudnn ALIAS restride_cudnn)
restride_configure_target(restride_cudnn)
restride_limit_exports(restride_cudnn)
restride_compile_by_folder(restride_cudnn)
target_link_libraries(restride_cudnn PUBLIC restride::restride PRIVATE restride_cudnn_internal)
# Threads hand their handles back when they end, so it is never unloaded.
target_link_options(restride_cudnn PRIVATE LINKER:-z,nodelete)
set_target_properties(restride_cudnn PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
