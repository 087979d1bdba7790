# A module of its own, so that `import restride` loads nothing of cuDNN's. To bind an operation, write a file like
# pooling.cpp, list it here, and give it its signature in restride/cudnn/.
restride_add_module(restride_python_cudnn _cudnn restride_cudnn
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
add_dependencies(restride_python restride_python_cudnn)
