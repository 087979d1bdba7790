find_package(CLI11 2 REQUIRED)
find_package(fmt 8 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)

# Nothing here handles elements, and CLI11 and fmt take long to optimise.
add_compile_options($<$<NOT:$<CONFIG:Debug>>:-O1>)

# The diagnosis is a pure function, in a library of its own so that the tests can reach it.
add_library(restride_diagnosis STATIC diagnosis.cpp)
restride_configure_target(restride_diagnosis)
target_include_directories(restride_diagnosis PUBLIC ${PROJECT_SOURCE_DIR}/tools)
target_link_libraries(restride_diagnosis PUBLIC restride::restride fmt::fmt-header-only)

add_executable(restride_cli
  convert_command.cpp
  cudnn_probe.cpp
  doctor_command.cpp
  explain_command.cpp
  inspect_command.cpp
  main.cpp
  preview_command.cpp
  progress_line.cpp
  signals.cpp
  wording.cpp)
restride_configure_target(restride_cli)
set_target_properties(restride_cli PROPERTIES OUTPUT_NAME restride)
target_link_libraries(restride_cli PRIVATE
  restride_bench restride_diagnosis restride::files CLI11::CLI11 nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
target_include_directories(restride_cli PRIVATE ${PROJECT_SOURCE_DIR}/converters)
target_compile_definitions(restride_cli PRIVATE "RESTRIDE_DLPACK_SUMMARY=\"${RESTRIDE_DLPACK_SUMMARY}\"")

# Only the version is read: cuDNN is never linked, so the program starts without it.
if(RESTRIDE_HAS_CUDNN)
  target_compile_definitions(restride_cli PRIVATE
    "RESTRIDE_CUDNN_VERSION_HEADER=\"${RESTRIDE_CUDNN_INCLUDE_DIR}/cudnn_version.h\"")
endif()
if(RESTRIDE_HAS_CUDNN AND RESTRIDE_CUDNN_LIBRARY)
  target_compile_definitions(restride_cli PRIVATE RESTRIDE_CUDNN_BUILD_PATH="${RESTRIDE_CUDNN_LIBRARY}")
endif()
restride_compile_by_folder(restride_cli)
