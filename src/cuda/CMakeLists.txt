# The kernels' shapes are plain C++, which the tests use with or without CUDA.
target_sources(restride_internal PRIVATE
  move/box.cpp move/box_extents.cpp move/narrow.cpp move/problem.cpp move/tiled.cpp
  fused/names.cpp fused/pieces.cpp fused/pixels.cpp fused/stack.cpp fused/tile_shape.cpp fused/values.cpp)

if(NOT RESTRIDE_HAS_CUDA)
  target_sources(restride_internal PRIVATE not_built.cpp)
  return()
endif()

target_sources(restride_internal PRIVATE convert.cu info.cpp keeper.cpp launch.cu pool.cpp runtime.cpp unordered.cpp)
if(RESTRIDE_HAS_CUDNN) # Only that library's operations run these.
  target_sources(restride_internal PRIVATE depthwise.cu layers.cu norms.cu layers/reduction_passes.cpp)
endif()
# Static, and without libcuda, so that the library loads on a machine with no NVIDIA software.
target_link_libraries(restride_internal PRIVATE CUDA::cudart_static)
list(JOIN CMAKE_CUDA_ARCHITECTURES " " architectures)
set_property(SOURCE info.cpp TARGET_DIRECTORY restride_internal
  PROPERTY COMPILE_DEFINITIONS RESTRIDE_CUDA_ARCHITECTURES="${architectures}")
