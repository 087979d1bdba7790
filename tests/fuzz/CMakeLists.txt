# The fuzz targets as an ordinary test. libfuzzer/ builds the same files for fuzzing.
if(TARGET restride_files AND TARGET restride::dlpack)
  find_package(ZLIB REQUIRED)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  restride_add_test(fuzz_replay_test SOURCES ${sources} LIBRARIES restride_files_internal restride::dlpack ZLIB::ZLIB)
  set_property(SOURCE replay_test.cpp PROPERTY COMPILE_DEFINITIONS RESTRIDE_SEEDS="${CMAKE_CURRENT_SOURCE_DIR}/seeds")
endif()
