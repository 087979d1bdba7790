# The tests link these objects themselves, to reach hidden symbols.
add_library(restride_cudnn_internal OBJECT
  attention/arrangement.cpp
  attention/pytorch.cpp
  attention/spec.cpp
  attention/steps.cpp
  axis_roles.cpp
  call.cpp
  constants.cpp
  convolution/convolution.cpp
  convolution/graph_builder.cpp
  convolution/problem.cpp
  convolution/routes.cpp
  ctc.cpp
  decision.cpp
  deprecated/activation.cpp
  deprecated/activation_descriptor.cpp
  deprecated/arithmetic.cpp
  deprecated/attention.cpp
  deprecated/attention_descriptor.cpp
  deprecated/attention_weights.cpp
  deprecated/batch_norm.cpp
  deprecated/elementwise.cpp
  deprecated/epilogue.cpp
  deprecated/filter_descriptor.cpp
  deprecated/pooling.cpp
  deprecated/transform.cpp
  descriptors.cpp
  dimensions.cpp
  dropout.cpp
  element_types.cpp
  engines.cpp
  execution.cpp
  explain.cpp
  generator.cpp
  graph.cpp
  handle.cpp
  library.cpp
  rearrangement.cpp
  reduction.cpp
  rnn/forward.cpp
  rnn/frameworks.cpp
  rnn/gradient.cpp
  rnn/network.cpp
  rnn/problem.cpp
  rnn/sequences.cpp
  rnn/spec.cpp
  rnn/weights.cpp
  run.cpp
  session.cpp
  softmax.cpp
  staging.cpp
  stored_order.cpp
  window.cpp)
restride_configure_target(restride_cudnn_internal)
target_include_directories(restride_cudnn_internal PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_include_directories(restride_cudnn_internal SYSTEM PUBLIC ${RESTRIDE_CUDNN_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(restride_cudnn_internal PUBLIC restride::restride ${CMAKE_DL_LIBS})

if(RESTRIDE_CUDNN_LIBRARY)
  set_property(SOURCE library.cpp PROPERTY COMPILE_DEFINITIONS RESTRIDE_CUDNN_BUILD_PATH="${RESTRIDE_CUDNN_LIBRARY}")
endif()

add_library(restride_cudnn SHARED c_api/call.cpp c_api/convolution.cpp c_api/pooling.cpp)
add_library(restride::cudnn ALIAS restride_cudnn)
restride_configure_target(restride_cudnn)
restride_limit_exports(restride_cudnn)
target_link_libraries(restride_cudnn PUBLIC restride::restride PRIVATE restride_cudnn_internal)
# Threads hand their handles back when they end, so it is never unloaded.
target_link_options(restride_cudnn PRIVATE LINKER:-z,nodelete)
set_target_properties(restride_cudnn PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
