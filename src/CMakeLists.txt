# The core is compiled once, into a static library whose hidden symbols the tests can reach, and is then linked whole
# into the shared library that everything else uses.
add_library(restride_internal STATIC
  layout/axes.cpp layout/dtype.cpp layout/format.cpp layout/layout.cpp layout/layout_operations.cpp layout/overlap.cpp
  layout/blocks.cpp layout/pattern.cpp layout/rearrangement.cpp
  plan/fused_plan.cpp plan/plan.cpp plan/route.cpp plan/spans.cpp plan/stack_plan.cpp plan/value_map.cpp
  copy.cpp decision.cpp device.cpp explain.cpp memory.cpp rearrange.cpp stack.cpp tensor.cpp tensor_view.cpp
  transfer.cpp)
restride_configure_target(restride_internal)
target_include_directories(restride_internal PUBLIC ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
# Fusing a multiplication with a subtraction would change the bits that plan/element.hpp defines.
target_compile_options(restride_internal PUBLIC $<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off>)
find_package(Threads REQUIRED)
target_link_libraries(restride_internal PUBLIC Threads::Threads)

add_subdirectory(cpu)
add_subdirectory(cuda)
# Highway includes its files again for each instruction set, and the simulated GPU replaces those directly in cuda/.
restride_compile_by_folder(restride_internal APART "^cuda/[^/]+$|/(pipeline|pixel_pad|vector_[a-z]+|wide_rows)[.]cpp$")

add_library(restride SHARED version.cpp)
add_library(restride::restride ALIAS restride)
restride_configure_target(restride)
restride_limit_exports(restride)
target_compile_definitions(restride PRIVATE RESTRIDE_VERSION="${PROJECT_VERSION}")
target_include_directories(restride PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(restride PRIVATE -Wl,--whole-archive restride_internal -Wl,--no-whole-archive)
# Background threads run the library's code, so it is never unloaded.
target_link_options(restride PRIVATE LINKER:-z,nodelete)
set_target_properties(restride PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

add_subdirectory(c_api)
restride_compile_by_folder(restride)
