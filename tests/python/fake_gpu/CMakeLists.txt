# The Python module's own objects, linked with the fakes of NVIDIA's libraries.
add_library(fake_native MODULE controls.cpp $<TARGET_OBJECTS:_native>)
target_link_libraries(fake_native PRIVATE fake_gpu shard_loader nanobind-static)
target_link_options(fake_native PRIVATE LINKER:--gc-sections)
