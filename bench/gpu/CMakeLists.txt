# The GPU bundle's own programs. `./dev gpu-bundle` builds them.
add_executable(gpu_speed gpu_speed.cpp gpu_link.cpp gpu_loader.cpp)
target_include_directories(gpu_speed SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(gpu_speed PRIVATE shard_gpu shard_loader shard_cudart shard::shard)

add_library(stack_traces MODULE stack_traces.cpp)

# The Python module once more, for the bundle's version of Python. A build has only one
# nanobind_add_module() interpreter, and this way the module shares the libraries of this build.
set(SHARD_BUNDLE_PYTHON_HEADERS "" CACHE PATH "Where Python.h of the GPU bundle's Python is")
if(NOT SHARD_BUNDLE_PYTHON_HEADERS OR NOT TARGET _native)
  return()
endif()
get_target_property(sources _native SOURCES)
list(TRANSFORM sources PREPEND "${PROJECT_SOURCE_DIR}/python/")
get_target_property(libraries _native LINK_LIBRARIES)
list(FILTER libraries INCLUDE REGEX shard_)
add_library(bundle_native MODULE EXCLUDE_FROM_ALL ${sources} "${NB_DIR}/src/nb_combined.cpp")
set_target_properties(bundle_native PROPERTIES
  UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF CXX_VISIBILITY_PRESET hidden)
target_compile_options(bundle_native PRIVATE -w -fno-strict-aliasing)
target_include_directories(bundle_native PRIVATE
  $<TARGET_PROPERTY:_native,SOURCE_DIR> "${PROJECT_SOURCE_DIR}/tools"
  "${SHARD_BUNDLE_PYTHON_HEADERS}" "${NB_DIR}/include" "${NB_DIR}/ext/robin_map/include")
target_link_libraries(bundle_native PRIVATE ${libraries})
# Unlike RUNPATH, RPATH also serves the libraries that those libraries need.
target_link_options(bundle_native PRIVATE LINKER:--disable-new-dtags,--exclude-libs,ALL)
set_target_properties(bundle_native PROPERTIES BUILD_WITH_INSTALL_RPATH ON
  INSTALL_RPATH "$ORIGIN/../../lib;$ORIGIN/../nvidia/cu13/lib")
