# A module of its own, so that `import restride` loads nothing of cuDNN's. To bind an operation, write a file like
# pooling.cpp, list it here, and give it its signature in restride/cudnn/.
nanobind_add_module(restride_python_cudnn NOMINSIZE NB_SUPPRESS_WARNINGS
  ../allocation.cpp ../interpreter.cpp ../storage.cpp ../streams.cpp arguments.cpp module.cpp sources.cpp usage.cpp values.cpp
  arithmetic.cpp
  attention.cpp
  convolution.cpp
  ctc.cpp
  layers.cpp
  norms.cpp
  pooling.cpp
  rnn.cpp
  rnn_weights.cpp
  transform.cpp
)
restride_configure_target(restride_python_cudnn)
target_include_directories(restride_python_cudnn PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(restride_python_cudnn PRIVATE restride::cudnn restride::dlpack)
set_target_properties(restride_python_cudnn PROPERTIES
  OUTPUT_NAME _cudnn LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN)
add_dependencies(restride_python restride_python_cudnn)

if(SKBUILD)
  install(TARGETS restride_python_cudnn LIBRARY DESTINATION restride COMPONENT python)
  install(PROGRAMS $<TARGET_FILE:restride_cudnn> DESTINATION restride RENAME $<TARGET_SONAME_FILE_NAME:restride_cudnn>
          COMPONENT python)
endif()
