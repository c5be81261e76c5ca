add_library(shard_api INTERFACE)
target_include_directories(shard_api INTERFACE include)
target_compile_features(shard_api INTERFACE cxx_std_20)

shard_module(core core
  SOURCES buffer.cpp cpus.cpp error.cpp field_sets.cpp finding_log.cpp job.cpp
          memory_budget.cpp numa.cpp task_pool.cpp words.cpp
  USES shard_api shard_formats
  PRIVATE TBB::tbb Threads::Threads)
target_compile_definitions(shard_core PRIVATE SHARD_VERSION="${PROJECT_VERSION}")

shard_module(io io
  SOURCES appender.cpp block_reader.cpp engine.cpp engines.cpp file.cpp pile.cpp record_file.cpp
          request.cpp sorter.cpp system.cpp thread_engine.cpp uring_engine.cpp
  USES shard_core
  PRIVATE PkgConfig::uring)

add_subdirectory(parquet)

shard_module(source source
  SOURCES entry.cpp file_list.cpp file_range.cpp filter.cpp grouper.cpp listing.cpp names.cpp
          read_method.cpp sources.cpp text_file.cpp walk.cpp walk_pool.cpp
  USES shard_io)

shard_module(archive archive
  SOURCES extract.cpp member.cpp member_list.cpp open.cpp spools.cpp tar_in_place.cpp
          zip_in_place.cpp
  USES shard_source
  PRIVATE LibArchive::LibArchive)

shard_module(table table
  SOURCES class_file.cpp coco.cpp columns.cpp matcher.cpp table.cpp
  USES shard_source shard_parquet)

shard_module(readers readers SOURCES hugging_face.cpp rules.cpp USES shard_core)

shard_module(image image
  SOURCES bmp_decoder.cpp colour.cpp decoder.cpp examiner.cpp gif_decoder.cpp inverse_dct.cpp
          issue.cpp jpeg_decoder.cpp jpeg_encoder.cpp jpeg_patch.cpp jpeg_planes.cpp
          jpeg_transcode.cpp jpeg_verdict.cpp libjpeg.cpp likeness.cpp png_chunks.cpp
          png_decoder.cpp png_encoder.cpp scale.cpp tiff_decoder.cpp webp_codec.cpp
  USES shard_core
  PRIVATE JPEG::JPEG PNG::PNG GIF::GIF TIFF::TIFF PkgConfig::webp PkgConfig::lcms)
# A fused multiply-add would round the DCT and the scaler differently from one CPU to another.
target_compile_options(shard_image PRIVATE -ffp-contract=off)

shard_module(dataset dataset
  SOURCES framers.cpp layout.cpp level.cpp output.cpp publish.cpp record_writer.cpp sink.cpp
          staged_shard.cpp tar_writer.cpp work.cpp writer_lock.cpp
  USES shard_io shard_parquet)

shard_module(verify verify
  SOURCES foreign.cpp indexed_walk.cpp locate.cpp patterns.cpp plain_cursor.cpp plain_stream.cpp
          record_walks.cpp scanning_walk.cpp shard_reader.cpp shard_verifier.cpp
  USES shard_dataset shard_source)

add_subdirectory(cuda)

shard_module(pack pack
  SOURCES annotations.cpp balance.cpp class_list.cpp collect.cpp dedup.cpp done.cpp errand.cpp
          finish.cpp folder_roles.cpp image_stage.cpp inputs.cpp join.cpp lane.cpp layout_survey.cpp
          member_reader.cpp options.cpp pack.cpp parts.cpp plan.cpp plan_store.cpp
          planned_sample.cpp reader_watch.cpp resume.cpp row_applier.cpp skip_log.cpp
          span_reader.cpp stored_options.cpp survey.cpp target.cpp write.cpp
  USES shard_archive shard_table shard_readers shard_image shard_dataset)
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS *.cpp *.h ../formats/*.cpp ../formats/*.h)
add_custom_command(OUTPUT build_id.cpp
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=build_id.cpp
          -DTOOLCHAIN=${CMAKE_CXX_COMPILER_ID}-${CMAKE_CXX_COMPILER_VERSION}-${CMAKE_SYSTEM_PROCESSOR}
          -P ${PROJECT_SOURCE_DIR}/cmake/build_id.cmake
  DEPENDS ${library_sources} ${PROJECT_SOURCE_DIR}/cmake/build_id.cmake
  VERBATIM)
target_sources(shard_pack PRIVATE build_id.cpp)
shard_module(convert convert
  SOURCES addition.cpp adoption.cpp conversion.cpp convert.cpp fates.cpp field_choice.cpp
          key_list.cpp labels.cpp locked_dataset.cpp removal.cpp shard_lister.cpp unpack.cpp
  USES shard_pack shard_verify)
shard_module(audit audit
  SOURCES auditor.cpp brief.cpp census.cpp copies.cpp dossier.cpp groups.cpp histograms.cpp
          inspector.cpp label_check.cpp list_file.cpp near_search.cpp statistics.cpp tasks.cpp
          verdicts.cpp
  USES shard_table shard_image)
shard_module(check check
  SOURCES check.cpp comparison.cpp folder_labels.cpp key_census.cpp loose_files.cpp
          loose_listing.cpp loose_sample.cpp pairer.cpp reader_check.cpp records.cpp sampling.cpp
          stored_samples.cpp thumbnails.cpp
  USES shard_audit shard_readers shard_verify)
shard_module(replay replay
  SOURCES advice.cpp cache.cpp crew.cpp decode_lane.cpp device_proof.cpp direct_lane.cpp excerpt.cpp
          held_sample.cpp ledger.cpp lockstep.cpp node.cpp outlet.cpp pacer.cpp probes.cpp
          read_lane.cpp replay.cpp rig.cpp route.cpp run.cpp sample_decoder.cpp stages.cpp sweep.cpp
          timeline.cpp verdict.cpp workload.cpp
  USES shard_verify shard_image shard_cuda)
shard_module(read read SOURCES catalog.cpp dataset.cpp USES shard_verify)
shard_module(load load
  SOURCES canvas.cpp epoch.cpp feed.cpp framing.cpp loader.cpp lookup.cpp piece.cpp schedule.cpp
          slabs.cpp stage.cpp
  USES shard_read shard_image shard_cuda)

# What programs link: the public headers, and no others.
add_library(shard INTERFACE)
add_library(shard::shard ALIAS shard)
target_link_libraries(shard INTERFACE shard_api
  $<LINK_ONLY:shard_pack> $<LINK_ONLY:shard_check> $<LINK_ONLY:shard_replay>
  $<LINK_ONLY:shard_read> $<LINK_ONLY:shard_convert>)
if(TARGET shard_cudart)
  target_link_libraries(shard INTERFACE $<LINK_ONLY:shard_cudart>)
endif()
