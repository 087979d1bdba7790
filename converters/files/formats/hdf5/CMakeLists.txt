if(NOT HDF5_FOUND)
  message(STATUS "restride: no HDF5 files, for want of libhdf5-dev")
  target_sources(restride_files_internal PRIVATE not_built.cpp)
  return()
endif()

target_sources(restride_files_internal PRIVATE
  attributes.cpp
  blueprint.cpp
  checks.cpp
  dataset.cpp
  dimension_names.cpp
  dimension_scales.cpp
  element_types.cpp
  filters.cpp
  hdf5_format.cpp
  hdf5_reader.cpp
  hdf5_writer.cpp
  inflater.cpp
  library.cpp
  netcdf.cpp
  new_objects.cpp
  objects.cpp
  plugins.cpp
  raw_chunks.cpp
  replica.cpp
  replica_contents.cpp
  sparse.cpp
  storage.cpp
  survey.cpp
  values.cpp)
target_include_directories(restride_files_internal SYSTEM PRIVATE ${HDF5_C_INCLUDE_DIRS} ${HDF5_INCLUDE_DIRS})
target_link_libraries(restride_files_internal PRIVATE ${HDF5_C_LIBRARIES} ${CMAKE_DL_LIBS})

find_path(RESTRIDE_LZF_INCLUDE_DIR lzf.h PATH_SUFFIXES liblzf)
find_library(RESTRIDE_LZF_LIBRARY lzf)
if(RESTRIDE_LZF_INCLUDE_DIR AND RESTRIDE_LZF_LIBRARY)
  target_sources(restride_files_internal PRIVATE lzf.cpp)
  target_include_directories(restride_files_internal SYSTEM PRIVATE ${RESTRIDE_LZF_INCLUDE_DIR})
  target_link_libraries(restride_files_internal PRIVATE ${RESTRIDE_LZF_LIBRARY})
else()
  message(STATUS "restride: no LZF filter for HDF5, for want of liblzf-dev")
  target_sources(restride_files_internal PRIVATE lzf_not_built.cpp)
endif()
