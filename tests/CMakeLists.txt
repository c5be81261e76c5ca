find_package(Catch2 REQUIRED)

# The entry point is in the library too, so that every build compiles it and clang-tidy sees it.
add_library(fuzz_targets STATIC fuzz/entry_point.cpp fuzz/jpeg_oracle.cpp fuzz/png_oracle.cpp
  fuzz/targets.cpp)
target_link_libraries(fuzz_targets PRIVATE shard_formats JPEG::JPEG PNG::PNG ZLIB::ZLIB)
if(CMAKE_CXX_FLAGS MATCHES fuzzer-no-link)
  add_executable(fuzzer fuzz/entry_point.cpp)
  target_link_libraries(fuzzer PRIVATE fuzz_targets -fsanitize=fuzzer)
endif()

# The code under test is optimised; optimising the tests too would only double their build time.
add_compile_options(-O0)
add_compile_definitions(SHARD_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")

shard_module(support EXCLUDE locked_down USES Catch2::Catch2 shard_reader shard_writer)

# Those that need a GPU, or a fake one, have programs of their own.
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *_test.cpp)
list(FILTER test_sources EXCLUDE REGEX "^gpu/")
list(REMOVE_ITEM test_sources loader/pinning_test.cpp)
add_executable(unit_tests main.cpp pipeline/power_loss.cpp ${test_sources})
target_link_libraries(unit_tests PRIVATE
  fuzz_targets shard_support shard_loader shard_jobs_bench shard_jobs_check shard_jobs_edit
  shard::shard LibArchive::LibArchive JPEG::JPEG)
add_custom_target(cpp_tests DEPENDS unit_tests) # every program that ctest runs
include(Catch)
catch_discover_tests(unit_tests TEST_SPEC "~[crash]")
catch_discover_tests(unit_tests TEST_SPEC "[crash]" PROPERTIES LABELS crash)

foreach(driver fake_cuda_driver old_cuda_driver)
  add_library(${driver} SHARED loader/fake_cuda_driver.cpp)
  set_target_properties(${driver} PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
endforeach()
target_compile_definitions(old_cuda_driver PRIVATE OLDER_THAN_CUDA_12_5)
set_target_properties(old_cuda_driver PROPERTIES LIBRARY_OUTPUT_DIRECTORY old_driver)
add_executable(pinning_tests main.cpp loader/pinning_test.cpp)
target_link_libraries(pinning_tests PRIVATE
  fake_cuda_driver shard_support shard_loader $<TARGET_NAME_IF_EXISTS:shard_cudart>)
add_dependencies(cpp_tests pinning_tests)
catch_discover_tests(pinning_tests PROPERTIES LABELS pinning)

pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET libseccomp)
add_executable(locked_down support/locked_down.cpp)
target_link_libraries(locked_down PRIVATE PkgConfig::seccomp)

if(CUDAToolkit_FOUND)
  add_subdirectory(gpu)
  if(TARGET _native AND nvjpeg_INCLUDE_DIR)
    add_subdirectory(python/fake_gpu)
  endif()
else()
  add_test(NAME cuda COMMAND ${CMAKE_COMMAND} -E echo "skipped: no CUDA headers")
  set_tests_properties(cuda PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
endif()
