add_library(device_tests OBJECT device_test.cpp packed_dataset.cpp)
target_link_libraries(device_tests PUBLIC shard_support shard_jobs_pack shard_jobs_bench)
target_include_directories(device_tests SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_compile_definitions(device_tests PUBLIC $<TARGET_PROPERTY:shard_gpu,COMPILE_DEFINITIONS>)

# The product's own back end, with fakes in place of NVIDIA's libraries. It finds those of
# nvJPEG and cuFile among the program's exported symbols.
add_library(fake_gpu OBJECT fake/runtime.cpp fake/fake_state.cpp)
target_link_libraries(fake_gpu PUBLIC device_tests)
target_compile_options(fake_gpu PRIVATE -O1) # it runs the kernel
foreach(library nvjpeg cufile)
  if(${library}_INCLUDE_DIR)
    target_sources(fake_gpu PRIVATE fake/${library}.cpp)
    target_include_directories(fake_gpu SYSTEM PRIVATE ${${library}_INCLUDE_DIR})
  endif()
endforeach()
add_executable(fake_gpu_tests fake_main.cpp fake_test.cpp)
target_link_libraries(fake_gpu_tests PRIVATE fake_gpu device_tests)
target_link_options(fake_gpu_tests PRIVATE "LINKER:--export-dynamic-symbol=nvjpeg*"
                                           "LINKER:--export-dynamic-symbol=cuFile*")
add_test(NAME cuda_any_device COMMAND fake_gpu_tests --filenames-as-tags "[#device_test]")
add_test(NAME cuda_fake COMMAND fake_gpu_tests --filenames-as-tags "[#fake_test]")

add_executable(gpu_tests gpu_main.cpp)
target_link_libraries(gpu_tests PRIVATE device_tests shard::shard)
add_dependencies(cpp_tests fake_gpu_tests gpu_tests)
add_test(NAME cuda_on_a_gpu COMMAND gpu_tests)
set_tests_properties(cuda_on_a_gpu PROPERTIES SKIP_RETURN_CODE 77)
if(nvjpeg_INCLUDE_DIR AND cufile_INCLUDE_DIR)
  add_test(NAME cuda_real_libraries COMMAND gpu_tests --load-libraries)
  set_tests_properties(cuda_on_a_gpu cuda_real_libraries PROPERTIES ENVIRONMENT_MODIFICATION
    "LD_LIBRARY_PATH=path_list_append:${nvjpeg_INCLUDE_DIR}/../lib;LD_LIBRARY_PATH=path_list_append:${cufile_INCLUDE_DIR}/../lib")
endif()
