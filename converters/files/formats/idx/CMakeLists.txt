target_sources(restride_files PRIVATE idx_format.cpp)
