find_package(Catch2 REQUIRED)

# The entrance is in the library too, so that every build compiles it and clang-tidy sees it.
add_library(fuzz_targets STATIC fuzz/entrance.cpp fuzz/jpeg_oracle.cpp fuzz/targets.cpp)
target_link_libraries(fuzz_targets PRIVATE shard_formats JPEG::JPEG)
if(CMAKE_CXX_FLAGS MATCHES fuzzer-no-link)
  add_executable(fuzzer fuzz/entrance.cpp)
  target_link_libraries(fuzzer PRIVATE fuzz_targets -fsanitize=fuzzer)
endif()

# The code under test is optimised; optimising the tests too would only double their build time.
add_compile_options(-O0)
add_compile_definitions(SHARD_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")

shard_module(support support
  SOURCES catch_session.cpp files.cpp
  USES Catch2::Catch2 shard_dataset)

add_executable(unit_tests
  audit/audit_test.cpp
  check/damage_test.cpp
  core/core_test.cpp
  formats/codec_test.cpp
  formats/input_test.cpp
  formats/tar_test.cpp
  fuzz/corpus_test.cpp
  image/image_test.cpp
  io/io_test.cpp
  load/epoch_test.cpp
  load/schedule_test.cpp
  main.cpp
  pack/crash_test.cpp
  pack/pack_test.cpp
  pack/power_loss.cpp
  replay/checksum_test.cpp
  replay/emulation_test.cpp
  replay/verdict_test.cpp
  source/grouping_test.cpp)
target_link_libraries(unit_tests PRIVATE
  fuzz_targets shard_support shard_audit shard_load shard_pack shard_replay shard::shard
  LibArchive::LibArchive JPEG::JPEG)
foreach(subject audit check core crash formats image io load pack replay source)
  add_test(NAME ${subject} COMMAND unit_tests "[${subject}]")
endforeach()

add_library(driver_stand_in SHARED load/driver_stand_in.cpp)
set_target_properties(driver_stand_in PROPERTIES OUTPUT_NAME cuda SOVERSION 1)

pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET libseccomp)
add_executable(locked_down support/locked_down.cpp)
target_link_libraries(locked_down PRIVATE PkgConfig::seccomp)

add_executable(bare_decode bench/bare_decode.cpp)
target_link_libraries(bare_decode PRIVATE JPEG::JPEG Threads::Threads)
target_compile_options(bare_decode PRIVATE -O3)

add_executable(plan_names bench/plan_names.cpp)
target_link_libraries(plan_names PRIVATE shard_io shard::shard)
target_compile_options(plan_names PRIVATE -O3)

add_executable(near_prints bench/near_prints.cpp)
target_link_libraries(near_prints PRIVATE shard_audit shard_support)
target_compile_options(near_prints PRIVATE -O3)

pkg_check_modules(fuse REQUIRED IMPORTED_TARGET fuse3)
add_executable(slow_mount bench/slow_mount.cpp)
target_link_libraries(slow_mount PRIVATE PkgConfig::fuse Threads::Threads)
target_compile_options(slow_mount PRIVATE -O3)

if(CUDAToolkit_FOUND)
  add_subdirectory(cuda)
else()
  add_test(NAME cuda COMMAND ${CMAKE_COMMAND} -E echo "skipped: no CUDA headers")
  set_tests_properties(cuda PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
endif()
