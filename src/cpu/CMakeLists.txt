# The CPU back end.
include(RestrideHighway)

target_sources(restride_internal PRIVATE
  fused/backend.cpp
  fused/box_move.cpp
  fused/piece.cpp
  fused/pieces.cpp
  fused/pixel_pad.cpp
  fused/traffic.cpp
  fused/vector_rows.cpp
  fused/wide_rows.cpp
  fused/worker.cpp
  machine.cpp
  move/backend.cpp
  move/element_kernel.cpp
  move/row_copy.cpp
  move/shuffle.cpp
  move/tile.cpp
  move/tiled_copy.cpp
  move/tiling.cpp
  move/vector_kernels.cpp
  pipeline.cpp
  schedule.cpp
  thread_pool.cpp)
# Its loops become vectors only if a comparison may run whether or not its result is used.
set_property(SOURCE fused/wide_rows.cpp TARGET_DIRECTORY restride_internal PROPERTY COMPILE_OPTIONS -fno-trapping-math)
target_link_libraries(restride_internal PRIVATE hwy::hwy)
