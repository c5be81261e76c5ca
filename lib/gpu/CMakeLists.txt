# shard_gpu is host code that calls the CUDA runtime and our kernel. Both come last in the link,
# through shard_cudart, so that the tests can put a fake in their place.
shard_module(. NAME gpu USES shard_io PRIVATE ${CMAKE_DL_LIBS}
  EXCLUDE "cufile|link|nvjpeg|runtime") # these need the CUDA Toolkit
# Objects of their own, since the loader takes them without the runtime.
set_source_files_properties(driver.cpp pinned_pages.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(NOT CUDAToolkit_FOUND)
  return()
endif()

target_sources(shard_gpu PRIVATE link.cpp runtime.cpp)
target_include_directories(shard_gpu SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_compile_definitions(shard_gpu PRIVATE SHARD_HAS_CUDA)
foreach(library nvjpeg cufile)
  if(${library}_INCLUDE_DIR)
    string(TOUPPER ${library} name)
    target_sources(shard_gpu PRIVATE ${library}.cpp)
    target_include_directories(shard_gpu SYSTEM PRIVATE ${${library}_INCLUDE_DIR})
    target_compile_definitions(shard_gpu PRIVATE SHARD_HAS_${name})
  endif()
endforeach()

add_library(shard_kernel STATIC kernel.cu)
target_include_directories(shard_kernel PRIVATE
  $<TARGET_PROPERTY:shard_gpu,INTERFACE_INCLUDE_DIRECTORIES>)
set_target_properties(shard_kernel PROPERTIES CUDA_RUNTIME_LIBRARY None)

# The runtime is static, so that one binary runs with or without a driver.
add_library(shard_cudart INTERFACE)
target_link_libraries(shard_cudart INTERFACE shard_gpu shard_kernel CUDA::cudart_static)
