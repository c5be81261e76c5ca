# The library's modules, from the lowest to the highest. docs/architecture.md describes each.
add_library(shard_api INTERFACE)
target_include_directories(shard_api INTERFACE include)
target_compile_features(shard_api INTERFACE cxx_std_20)

shard_module(base USES shard_formats PRIVATE TBB::tbb Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(shard_base PRIVATE SHARD_VERSION="${PROJECT_VERSION}")
add_subdirectory(io)
shard_module(dataset USES shard_io)
shard_module(compat USES shard_base)
add_subdirectory(media)
add_subdirectory(parquet)
add_subdirectory(gpu)

shard_module(reader USES shard_dataset shard_parquet)
shard_module(query USES shard_reader shard_media PRIVATE PkgConfig::sqlite)
shard_module(writer USES shard_dataset shard_parquet)
shard_module(source/files USES shard_dataset)
shard_module(source/archive USES shard_source_files PRIVATE LibArchive::LibArchive)
shard_module(source/table USES shard_source_archive shard_parquet)
shard_module(source/samples USES shard_source_archive shard_source_table)

shard_module(loader USES shard_query shard_gpu EXCLUDE ^cuda/)
if(CUDAToolkit_FOUND)
  file(GLOB cuda_sources CONFIGURE_DEPENDS loader/cuda/*.cpp)
  target_sources(shard_loader PRIVATE ${cuda_sources})
  target_include_directories(shard_loader SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_compile_definitions(shard_loader PRIVATE SHARD_HAS_CUDA)
endif()
shard_module(pipeline HIDE_SUBFOLDERS
  USES shard_source_samples shard_compat shard_media shard_reader shard_writer)
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS *.cpp *.h ../formats/*.cpp ../formats/*.h)
add_custom_command(OUTPUT build_id.cpp
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=build_id.cpp
          -DTOOLCHAIN=${CMAKE_CXX_COMPILER_ID}-${CMAKE_CXX_COMPILER_VERSION}-${CMAKE_SYSTEM_PROCESSOR}
          -P ${PROJECT_SOURCE_DIR}/cmake/build_id.cmake
  DEPENDS ${library_sources} ${PROJECT_SOURCE_DIR}/cmake/build_id.cmake
  VERBATIM)
target_sources(shard_pipeline PRIVATE build_id.cpp)
# build_id.cpp changes with every source. In the unity unit, it would recompile the whole module.
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/build_id.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

shard_module(jobs/pack USES shard_pipeline)
shard_module(jobs/convert USES shard_jobs_pack shard_query)
shard_module(jobs/edit USES shard_jobs_convert)
shard_module(jobs/audit USES shard_source_table shard_media)
target_include_directories(shard_jobs_audit SYSTEM PRIVATE ${Boost_INCLUDE_DIR})
shard_module(jobs/check USES shard_jobs_audit shard_source_samples shard_compat shard_reader
             PRIVATE shard_writer)
shard_module(jobs/inspect USES shard_query)
shard_module(jobs/export USES shard_query)
shard_module(jobs/bench USES shard_loader)

# What programs link: the public headers, and no others.
add_library(shard INTERFACE)
add_library(shard::shard ALIAS shard)
target_link_libraries(shard INTERFACE shard_api
  $<LINK_ONLY:shard_jobs_edit> $<LINK_ONLY:shard_jobs_check> $<LINK_ONLY:shard_jobs_bench>
  $<LINK_ONLY:shard_jobs_inspect> $<LINK_ONLY:shard_jobs_export> $<LINK_ONLY:shard_loader>)
if(TARGET shard_cudart)
  target_link_libraries(shard INTERFACE $<LINK_ONLY:shard_cudart>)
endif()
