find_package(nlohmann_json 3 REQUIRED)
target_sources(restride_files_internal PRIVATE
  checkpoint.cpp index.cpp json_text.cpp safetensors_format.cpp shard_plan.cpp types.cpp)
target_link_libraries(restride_files_internal PRIVATE nlohmann_json::nlohmann_json)
