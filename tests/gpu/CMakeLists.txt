# Fakes of NVIDIA's libraries and of kernel.cu, to link in place of shard_cudart. The product finds
# the driver, nvJPEG and cuFile among the exported symbols.
file(GLOB fake_sources CONFIGURE_DEPENDS fake/*.cpp)
add_library(fake_gpu OBJECT)
foreach(library nvjpeg cufile)
  if(${library}_INCLUDE_DIR)
    target_include_directories(fake_gpu SYSTEM PRIVATE ${${library}_INCLUDE_DIR})
  else()
    list(FILTER fake_sources EXCLUDE REGEX "/${library}.cpp$")
  endif()
endforeach()
target_sources(fake_gpu PRIVATE ${fake_sources})
target_link_libraries(fake_gpu PUBLIC shard_gpu PRIVATE JPEG::JPEG)
target_include_directories(fake_gpu INTERFACE .)
target_include_directories(fake_gpu SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_compile_options(fake_gpu PRIVATE -O1) # it runs the kernels
target_link_options(fake_gpu INTERFACE "LINKER:--export-dynamic-symbol=nvjpeg*"
  "LINKER:--export-dynamic-symbol=cuFile*" "LINKER:--export-dynamic-symbol=cuDriverGetVersion")

# Tests in *device_test.cpp hold on any device. Those in the other *_test.cpp need the fakes.
file(GLOB device_sources CONFIGURE_DEPENDS *.cpp)
list(FILTER device_sources EXCLUDE REGEX "_main.cpp$")
set(fake_tests ${device_sources})
list(FILTER fake_tests INCLUDE REGEX "_test.cpp$")
foreach(source IN LISTS fake_tests)
  get_filename_component(name ${source} NAME_WE)
  add_test(NAME cuda_${name} COMMAND fake_gpu_tests --filenames-as-tags "[#${name}]")
endforeach()
list(FILTER fake_tests EXCLUDE REGEX "device_test.cpp$")
list(REMOVE_ITEM device_sources ${fake_tests})

add_library(device_tests OBJECT ${device_sources})
target_link_libraries(device_tests PUBLIC shard_support shard_jobs_pack shard_jobs_bench)
target_include_directories(device_tests SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_compile_definitions(device_tests PUBLIC $<TARGET_PROPERTY:shard_gpu,COMPILE_DEFINITIONS>)

add_executable(fake_gpu_tests fake_main.cpp ${fake_tests})
target_link_libraries(fake_gpu_tests PRIVATE fake_gpu device_tests)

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
