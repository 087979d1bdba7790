target_sources(restride_files PRIVATE cifar_format.cpp)
