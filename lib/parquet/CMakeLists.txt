shard_module(. NAME parquet EXCLUDE ^arrow/ USES shard_io)

set(formats "${PROJECT_SOURCE_DIR}/formats")
shard_hash_sources(build component.h arrow/* "${formats}/common/bytes.h" "${formats}/row/*"
  "${formats}/shard/*.h" "${formats}/tfrecord/*" "${PROJECT_SOURCE_DIR}/lib/io/readable_file.h")
set_source_files_properties(load.cpp arrow/entry_point.cpp PROPERTIES
  COMPILE_DEFINITIONS SHARD_PARQUET_BUILD="${build}")

# add_component(TARGET ARROW_TARGET)
function(add_component target arrow)
  file(GLOB sources CONFIGURE_DEPENDS arrow/*.cpp)
  shard_component(${target} shard_arrow ${sources})
  target_include_directories(${target} PRIVATE "${PROJECT_BINARY_DIR}/include/shard_parquet"
    "${PROJECT_BINARY_DIR}/include/shard_io")
  target_link_libraries(${target} PRIVATE shard_formats ${arrow} nlohmann_json::nlohmann_json)
endfunction()

# Sets `abi` to the version of the Arrow libraries in a pyarrow folder, such as 2700, and makes the
# target pyarrow_${abi} of them. pyarrow has no CMake files. `abi` is empty if there are no libraries.
function(import_pyarrow folder)
  file(GLOB parquet CONFIGURE_DEPENDS "${folder}/libparquet.so.????")
  string(REGEX MATCH "[0-9]+$" abi "${parquet}")
  set(abi "${abi}" PARENT_SCOPE)
  if(abi)
    add_library(pyarrow_${abi} INTERFACE IMPORTED)
    target_include_directories(pyarrow_${abi} INTERFACE "${folder}/include")
    target_link_libraries(pyarrow_${abi} INTERFACE "${parquet}" "${folder}/libarrow.so.${abi}")
  endif()
endfunction()

# A Python package gets a component for each of SHARD_PYARROW_FOLDERS, or else for the pyarrow that
# pip installed for the build. load.cpp chooses among them at run time.
if(SKBUILD)
  if(NOT SHARD_PYARROW_FOLDERS)
    execute_process(COMMAND "${Python_EXECUTABLE}" -c
      "from importlib.util import find_spec; print(*find_spec('pyarrow').submodule_search_locations)"
      OUTPUT_VARIABLE SHARD_PYARROW_FOLDERS OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  endif()
  foreach(folder IN LISTS SHARD_PYARROW_FOLDERS)
    import_pyarrow("${folder}")
    if(abi)
      add_component(shard_arrow_${abi} pyarrow_${abi})
      set_target_properties(shard_arrow_${abi} PROPERTIES SUFFIX .so.${abi})
    endif()
  endforeach()
else()
  import_pyarrow("${SHARD_ARROW_WHEEL}/pyarrow")
  if(abi)
    add_component(shard_arrow pyarrow_${abi})
  endif()
endif()
if(abi)
  return()
endif()

# The Arrow of the system or of a conda environment works too.
find_package(Parquet QUIET)
if(Parquet_FOUND)
  add_component(shard_arrow Parquet::parquet_shared)
  set_target_properties(shard_arrow PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
else()
  message(STATUS "Apache Arrow was not found, so Parquet is left out. Run ./dev arrow to add it")
endif()
