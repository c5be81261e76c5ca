# The product's own CUDA back end, linked against the stand-in in place of the CUDA runtime.
add_library(cuda_test_objects OBJECT replay_test.cpp stand_in.cpp)
target_include_directories(cuda_test_objects SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(cuda_test_objects PUBLIC shard_support shard_pack shard_replay)

add_executable(cuda_tests)
target_link_libraries(cuda_tests PRIVATE cuda_test_objects)
add_test(NAME cuda COMMAND cuda_tests)

# The tests prove something only if they notice a missing wait. So each wait is cut from a copy of
# the back end, and the same tests must then fail with the stand-in's complaint.
set(back_end "${PROJECT_SOURCE_DIR}/lib/cuda/gpu.cpp")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${back_end}")
function(expect_failure_without wait complaint)
  file(READ "${back_end}" source)
  string(REPLACE "${wait}(" "[](auto) { return cudaSuccess; }(" source "${source}")
  file(GENERATE OUTPUT without_${wait}.cpp CONTENT "${source}")
  add_executable(without_${wait} "${CMAKE_CURRENT_BINARY_DIR}/without_${wait}.cpp")
  target_link_libraries(without_${wait} PRIVATE cuda_test_objects)
  add_test(NAME cuda_fails_without_${wait} COMMAND without_${wait})
  set_tests_properties(cuda_fails_without_${wait} PROPERTIES
    PASS_REGULAR_EXPRESSION "FAILED.*${complaint}")
endfunction()
expect_failure_without(cudaEventSynchronize "overwritten before its copy")
expect_failure_without(cudaStreamSynchronize "released before its copy")
