# The library is built on HDF5, and is called under the same lock.
restride_use_library(found netcdf netcdf.h)
if(found AND HDF5_FOUND)
  target_sources(restride_files_internal PRIVATE header_walk.cpp netcdf3_reader.cpp)
else()
  message(STATUS "restride: no netCDF-3 files, for want of libnetcdf-dev")
  target_sources(restride_files_internal PRIVATE not_built.cpp)
endif()
