find_package(Catch2 REQUIRED)
find_package(LibArchive REQUIRED)

# The code under test is optimised; optimising the tests too would only double their build time.
add_compile_options(-O0)

shard_module(support support
  SOURCES catch_main.cpp files.cpp
  USES Catch2::Catch2 shard_dataset)

add_executable(unit_tests
  check/damage_test.cpp
  core/core_test.cpp
  formats/codec_test.cpp
  formats/tar_test.cpp
  fuzz/jpeg_oracle.cpp
  image/image_test.cpp
  io/io_test.cpp
  pack/pack_test.cpp
  source/grouping_test.cpp)
target_link_libraries(unit_tests PRIVATE
  shard_support shard_pack shard_verify shard::shard LibArchive::LibArchive JPEG::JPEG)
set_source_files_properties(image/image_test.cpp PROPERTIES
  COMPILE_DEFINITIONS SHARD_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
foreach(subject check core formats image io pack source)
  add_test(NAME ${subject} COMMAND unit_tests "[${subject}]")
endforeach()

if(CUDAToolkit_FOUND)
  add_subdirectory(cuda)
else()
  add_test(NAME cuda COMMAND ${CMAKE_COMMAND} -E echo "skipped: no CUDA headers")
  set_tests_properties(cuda PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
endif()
