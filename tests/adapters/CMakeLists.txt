# The header-only adapters, each against the real library if it is installed.
find_package(Eigen3 QUIET NO_MODULE)
if(TARGET Eigen3::Eigen)
  restride_add_test(eigen_test SOURCES eigen_test.cpp LIBRARIES restride::restride Eigen3::Eigen)
endif()

# Debian packages OpenCV's core without a CMake configuration.
find_path(RESTRIDE_TEST_OPENCV_INCLUDE_DIR opencv2/core/mat.hpp PATH_SUFFIXES opencv4)
find_library(RESTRIDE_TEST_OPENCV_LIBRARY opencv_core)
if(RESTRIDE_TEST_OPENCV_INCLUDE_DIR AND RESTRIDE_TEST_OPENCV_LIBRARY)
  restride_add_test(opencv_test SOURCES opencv_test.cpp LIBRARIES restride::restride ${RESTRIDE_TEST_OPENCV_LIBRARY})
  target_include_directories(opencv_test SYSTEM PRIVATE ${RESTRIDE_TEST_OPENCV_INCLUDE_DIR} ${restride_samples_folder})
endif()

# g++ 12 has no std::mdspan, but the CUDA toolkit has one for the host too.
find_path(RESTRIDE_TEST_MDSPAN_INCLUDE_DIR cuda/std/mdspan
  HINTS ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES} PATH_SUFFIXES cccl NO_DEFAULT_PATH)
if(RESTRIDE_TEST_MDSPAN_INCLUDE_DIR)
  restride_add_test(mdspan_test SOURCES mdspan_test.cpp LIBRARIES restride::restride)
  target_include_directories(mdspan_test SYSTEM PRIVATE
    ${RESTRIDE_TEST_MDSPAN_INCLUDE_DIR} ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
endif()
