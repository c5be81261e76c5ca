set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

shard_module(common USES shard::shard shard_io nlohmann_json::nlohmann_json PRIVATE CLI11::CLI11)

foreach(tool shardpack shardcheck shardbench)
  file(GLOB sources CONFIGURE_DEPENDS ${tool}/*.cpp)
  add_executable(${tool} ${sources})
  target_include_directories(${tool} PRIVATE .)
  target_link_libraries(${tool} PRIVATE shard_common)
endforeach()
# The summary tells training splits from held-out ones by their names.
target_link_libraries(shardpack PRIVATE shard_dataset)
# --merge decodes results that were saved as UTF-16, as PowerShell saves them.
target_link_libraries(shardbench PRIVATE shard_source_files)
