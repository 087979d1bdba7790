# Static, because which functions it has depends on the DLPack header that its user compiles with.
add_library(restride_dlpack STATIC element_type.cpp export.cpp import.cpp)
add_library(restride::dlpack ALIAS restride_dlpack)
restride_configure_target(restride_dlpack)
target_include_directories(restride_dlpack PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(restride_dlpack SYSTEM PUBLIC $<BUILD_INTERFACE:${restride_dlpack_include}>)
target_link_libraries(restride_dlpack PUBLIC restride::restride)
restride_compile_by_folder(restride_dlpack)
