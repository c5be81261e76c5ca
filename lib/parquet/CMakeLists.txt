shard_module(. NAME parquet EXCLUDE ^arrow/ USES shard_io PRIVATE ${CMAKE_DL_LIBS})

# The component works only with a program that was built from the same sources on its interface.
set(formats "${PROJECT_SOURCE_DIR}/formats")
file(GLOB interface component.h arrow/* "${formats}/common/bytes.h" "${formats}/row/*"
  "${formats}/shard/*.h" "${formats}/tfrecord/*" "${PROJECT_SOURCE_DIR}/lib/io/readable_file.h")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${interface})
set(build "${PROJECT_VERSION}")
foreach(source IN LISTS interface)
  file(SHA256 "${source}" hash)
  string(SHA256 build "${build}${hash}")
endforeach()
set_source_files_properties(load.cpp arrow/entry_point.cpp PROPERTIES
  COMPILE_DEFINITIONS SHARD_PARQUET_BUILD="${build}")

# Arrow's wheel has no CMake files, and only versioned libraries. A system's or conda's will do too.
file(GLOB wheel_arrow CONFIGURE_DEPENDS "${SHARD_ARROW_WHEEL}/pyarrow/libarrow.so.????")
file(GLOB wheel_parquet CONFIGURE_DEPENDS "${SHARD_ARROW_WHEEL}/pyarrow/libparquet.so.????")
if(wheel_arrow AND wheel_parquet)
  add_library(arrow_libraries INTERFACE IMPORTED)
  target_include_directories(arrow_libraries INTERFACE "${SHARD_ARROW_WHEEL}/pyarrow/include")
  target_link_libraries(arrow_libraries INTERFACE ${wheel_parquet} ${wheel_arrow})
else()
  find_package(Parquet QUIET)
  if(NOT Parquet_FOUND)
    message(STATUS "No Apache Arrow: Parquet is left out. ./dev arrow adds it")
    return()
  endif()
  add_library(arrow_libraries ALIAS Parquet::parquet_shared)
endif()

file(GLOB sources CONFIGURE_DEPENDS arrow/*.cpp)
add_library(shard_arrow MODULE ${sources})
target_include_directories(shard_arrow PRIVATE "${PROJECT_BINARY_DIR}/include/shard_parquet"
  "${PROJECT_BINARY_DIR}/include/shard_io")
target_link_libraries(shard_arrow PRIVATE shard_formats arrow_libraries nlohmann_json::nlohmann_json)
set_target_properties(shard_arrow PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
