target_sources(restride_files_internal PRIVATE
  array_metadata.cpp json.cpp ome.cpp types.cpp zarr_format.cpp blueprint.cpp zarr_chunks.cpp zarr_reader.cpp zarr_writer.cpp)
