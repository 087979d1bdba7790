restride_add_test(tensor_test SOURCES blocked_test.cpp copy_test.cpp rearrange_test.cpp stack_test.cpp to_test.cpp transform_test.cpp view_test.cpp LIBRARIES restride::restride)
restride_add_gpu_test(transform_device_test SOURCES transform_device_test.cpp LIBRARIES restride::restride)
