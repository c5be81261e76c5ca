shard_module(. NAME media EXCLUDE ^avif/libavif/ USES shard_base
  PRIVATE JPEG::JPEG PNG::PNG GIF::GIF TIFF::TIFF PkgConfig::webp PkgConfig::lcms)

shard_hash_sources(build avif/component.h avif/libavif/reader.cpp)
set_source_files_properties(image/codecs/avif_decoder.cpp avif/libavif/reader.cpp PROPERTIES
  COMPILE_DEFINITIONS SHARD_AVIF_BUILD="${build}")
if(NOT avif_FOUND)
  message(STATUS "libavif 0.11 or later was not found, so AVIF images will not be decoded")
  return()
endif()

shard_component(shard_avif shard_avif avif/libavif/reader.cpp)
target_include_directories(shard_avif PRIVATE "${PROJECT_BINARY_DIR}/include/shard_media"
  "${PROJECT_BINARY_DIR}/include/shard_base")
target_link_libraries(shard_avif PRIVATE shard_formats PkgConfig::avif)
add_dependencies(shard_media shard_avif)
