set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

shard_module(common common
  SOURCES command_line.cpp output.cpp progress_display.cpp quantities.cpp tool.cpp
  USES shard::shard shard_core nlohmann_json::nlohmann_json
  PRIVATE CLI11::CLI11)

add_executable(shardpack shardpack/inspect_commands.cpp shardpack/main.cpp
                         shardpack/pack_command.cpp shardpack/summary.cpp)
target_include_directories(shardpack PRIVATE .)
add_executable(shardcheck shardcheck/main.cpp)
add_executable(shardbench shardbench/main.cpp)
foreach(tool shardpack shardcheck shardbench)
  target_link_libraries(${tool} PRIVATE shard_common)
endforeach()
