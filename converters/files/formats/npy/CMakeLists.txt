target_sources(restride_files_internal PRIVATE descr.cpp header.cpp literal.cpp npy_format.cpp void_types.cpp)
