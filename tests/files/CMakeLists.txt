restride_add_test(files_test OPTIMISED SOURCES file_safety_test.cpp store_test.cpp transfer_test.cpp
  LIBRARIES restride_files_internal)
restride_add_test(files_api_test SOURCES api_test.cpp verification_test.cpp LIBRARIES restride::files)
if(RESTRIDE_LIBZIP_INCLUDE_DIR AND RESTRIDE_LIBZIP_LIBRARY AND NOT CMAKE_DISABLE_FIND_PACKAGE_libzip)
  target_compile_definitions(files_test PRIVATE RESTRIDE_TEST_ZIP=1)
  target_include_directories(files_test SYSTEM PRIVATE ${RESTRIDE_LIBZIP_INCLUDE_DIR})
endif()
