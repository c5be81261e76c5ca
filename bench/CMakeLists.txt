# The benchmark's own programs. `./dev bench` builds and runs them.
add_executable(bare_decode bare_decode.cpp)
target_link_libraries(bare_decode PRIVATE JPEG::JPEG Threads::Threads)

add_executable(codecs codecs.cpp)
target_link_libraries(codecs PRIVATE shard_media JPEG::JPEG PkgConfig::isal)

add_executable(load_epochs load_epochs.cpp)
target_link_libraries(load_epochs PRIVATE shard::shard)

add_executable(plan_names plan_names.cpp)
target_link_libraries(plan_names PRIVATE shard_io shard::shard)

add_executable(near_duplicates near_duplicates.cpp)
target_link_libraries(near_duplicates PRIVATE shard_jobs_audit shard_support)

pkg_check_modules(fuse REQUIRED IMPORTED_TARGET fuse3)
add_executable(slow_mount slow_mount.cpp)
target_link_libraries(slow_mount PRIVATE PkgConfig::fuse Threads::Threads)

if(CUDAToolkit_FOUND)
  add_subdirectory(gpu)
endif()
