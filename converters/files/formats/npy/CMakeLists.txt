target_sources(restride_files PRIVATE descr.cpp header.cpp literal.cpp npy_format.cpp void_types.cpp)
