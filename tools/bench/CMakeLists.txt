find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

# The default table is compiled in, so that the program works from any folder.
file(READ layouts.tsv RESTRIDE_BUILT_IN_TABLE)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS layouts.tsv)
configure_file(built_in_table.hpp.in built_in_table.hpp @ONLY)

add_library(restride_bench STATIC bench.cpp case.cpp cpu_runner.cpp random_cases.cpp table.cpp workspace.cpp)
restride_configure_target(restride_bench)
target_include_directories(restride_bench PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src
  PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(restride_bench PUBLIC restride::restride Threads::Threads PRIVATE fmt::fmt-header-only)

if(RESTRIDE_HAS_CUDA)
  target_sources(restride_bench PRIVATE cuda_runner.cpp)
  target_link_libraries(restride_bench PRIVATE CUDA::cudart_static)
else()
  target_sources(restride_bench PRIVATE cuda_not_built.cpp)
endif()

if(RESTRIDE_HAS_CUDNN)
  target_sources(restride_bench PRIVATE with_cudnn.cpp)
  target_link_libraries(restride_bench PRIVATE restride::cudnn)
else()
  target_sources(restride_bench PRIVATE cudnn_not_built.cpp)
endif()
restride_compile_by_folder(restride_bench)
