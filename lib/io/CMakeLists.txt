shard_module(. NAME io EXCLUDE ^store/curl/ USES shard_base
  PRIVATE PkgConfig::uring nlohmann_json::nlohmann_json)

shard_hash_sources(build store/network.h store/curl/* "${PROJECT_SOURCE_DIR}/formats/web/sigv4.h")
set_source_files_properties(store/network.cpp store/curl/entry_point.cpp PROPERTIES
  COMPILE_DEFINITIONS SHARD_NETWORK_BUILD="${build}")

file(GLOB sources CONFIGURE_DEPENDS store/curl/*.cpp)
shard_component(shard_network shard_network ${sources})
target_include_directories(shard_network PRIVATE "${PROJECT_BINARY_DIR}/include/shard_io")
target_link_libraries(shard_network PRIVATE shard_formats PkgConfig::curl PkgConfig::expat Threads::Threads)
add_dependencies(shard_io shard_network)
