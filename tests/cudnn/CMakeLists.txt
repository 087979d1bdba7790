add_library(restride_cudnn_test_support STATIC EXCLUDE_FROM_ALL layer_checks.cpp placements.cpp)
restride_configure_target(restride_cudnn_test_support)
target_compile_options(restride_cudnn_test_support PRIVATE -O0)
target_link_libraries(restride_cudnn_test_support PUBLIC restride_test_references)

# Decisions and real descriptors, which need no GPU.
if(RESTRIDE_CUDNN_LIBRARY)
  restride_add_test(cudnn_host_test SOURCES decision_test.cpp descriptor_test.cpp
    LIBRARIES restride_cudnn_internal restride_cudnn_test_support)
endif()

# restride_add_cudnn_test(NAME SOURCE...) builds a test of the public calls, for a GPU and for the simulation.
function(restride_add_cudnn_test name)
  if(RESTRIDE_CUDNN_LIBRARY)
    restride_add_gpu_test(${name} SOURCES ${ARGN} LIBRARIES restride::cudnn restride_cudnn_test_support)
  endif()
endfunction()

restride_add_cudnn_test(cudnn_test call_test.cpp convolution_test.cpp convolution_gradient_test.cpp
  convolution_route_test.cpp int8_test.cpp patches_test.cpp pooling_test.cpp transform_test.cpp)
restride_add_cudnn_test(cudnn_rnn_test rnn_gradient_test.cpp rnn_reference.cpp rnn_test.cpp rnn_weights_test.cpp)
restride_add_cudnn_test(cudnn_layers_test activation_test.cpp batch_norm_test.cpp dropout_test.cpp elementwise_test.cpp
  norms_test.cpp reduction_test.cpp softmax_test.cpp)
restride_add_cudnn_test(cudnn_sequence_test attention_reference.cpp attention_test.cpp attention_weights_test.cpp
  ctc_test.cpp dot_product_test.cpp)
