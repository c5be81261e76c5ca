set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

shard_module(common common
  SOURCES command_line.cpp drawing.cpp html.cpp output.cpp progress_display.cpp quantities.cpp
          tool.cpp
  USES shard::shard shard_io nlohmann_json::nlohmann_json
  PRIVATE CLI11::CLI11)

add_executable(shardpack shardpack/convert_commands.cpp shardpack/edit_commands.cpp
                         shardpack/inspect_commands.cpp shardpack/main.cpp
                         shardpack/pack_commands.cpp shardpack/pack_flags.cpp
                         shardpack/pack_report.cpp shardpack/summary.cpp)
add_executable(shardcheck shardcheck/charts.cpp shardcheck/flags.cpp shardcheck/json.cpp
                          shardcheck/main.cpp shardcheck/report.cpp shardcheck/summary.cpp)
add_executable(shardbench shardbench/certificate.cpp shardbench/charts.cpp shardbench/json.cpp
                          shardbench/main.cpp shardbench/merge.cpp shardbench/merged_report.cpp
                          shardbench/summary.cpp)
foreach(tool shardpack shardcheck shardbench)
  target_include_directories(${tool} PRIVATE .)
  target_link_libraries(${tool} PRIVATE shard_common)
endforeach()
target_link_libraries(shardcheck PRIVATE shard_audit)
target_link_libraries(shardbench PRIVATE shard_source)
