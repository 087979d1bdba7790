target_sources(restride_files PRIVATE raw_format.cpp)
