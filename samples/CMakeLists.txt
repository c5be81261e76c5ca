foreach(sample pack_folder check_dataset read_samples load_batches)
  add_executable(${sample} ${sample}.cpp)
  target_link_libraries(${sample} PRIVATE shard::shard)
endforeach()

add_executable(make_demo_images make_demo_images.cpp)
target_link_libraries(make_demo_images PRIVATE JPEG::JPEG)
