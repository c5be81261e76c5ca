# shard_module(FOLDER [NAME name] [USES ...] [PRIVATE ...] [EXCLUDE regex] [HIDE_SUBFOLDERS])
#
# Makes a static library of the sources in and below FOLDER. For `jobs/pack` it is shard_jobs_pack,
# and its headers are included as "jobs/pack/...". Each module has an include root of its own,
# holding one link to its folder. So a header can be reached only by linking its module, and a
# dependency that points the wrong way does not compile. With HIDE_SUBFOLDERS, other modules can
# include only the headers at the top of FOLDER.
function(shard_module folder)
  cmake_parse_arguments(arg "HIDE_SUBFOLDERS" "NAME;EXCLUDE" "USES;PRIVATE" ${ARGN})
  if(NOT arg_NAME)
    set(arg_NAME "${folder}")
  endif()
  string(REPLACE / _ target "shard_${arg_NAME}")
  get_filename_component(folder "${folder}" ABSOLUTE)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${folder}" "${folder}/*.cpp")
  if(arg_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX "${arg_EXCLUDE}")
  endif()
  list(TRANSFORM sources PREPEND "${folder}/")
  add_library(${target} STATIC ${sources})

  set(root "${PROJECT_BINARY_DIR}/include/${target}")
  get_filename_component(parent "${root}/${arg_NAME}" DIRECTORY)
  file(MAKE_DIRECTORY "${parent}")
  file(CREATE_LINK "${folder}" "${root}/${arg_NAME}" SYMBOLIC)
  if(arg_HIDE_SUBFOLDERS)
    file(GLOB headers CONFIGURE_DEPENDS RELATIVE "${folder}" "${folder}/*.h")
    file(MAKE_DIRECTORY "${root}_top/${arg_NAME}")
    foreach(header IN LISTS headers)
      file(CREATE_LINK "${folder}/${header}" "${root}_top/${arg_NAME}/${header}" SYMBOLIC)
    endforeach()
    target_include_directories(${target} PRIVATE "${root}" INTERFACE "${root}_top")
  else()
    target_include_directories(${target} PUBLIC "${root}")
  endif()
  target_link_libraries(${target} PUBLIC ${arg_USES} PRIVATE ${arg_PRIVATE})
endfunction()

# shard_component(TARGET FILE_NAME SOURCE...): a library that lib/base/component.h loads on demand.
function(shard_component target name)
  add_library(${target} MODULE ${ARGN})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
  set_property(GLOBAL APPEND PROPERTY SHARD_COMPONENTS ${target})
endfunction()

# shard_hash_sources(VARIABLE GLOB...)
#
# A component works only with a program that was built from the same sources on its interface.
function(shard_hash_sources variable)
  file(GLOB sources ${ARGN})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
  set(total "${PROJECT_VERSION}")
  foreach(source IN LISTS sources)
    file(SHA256 "${source}" hash)
    string(SHA256 total "${total}${hash}")
  endforeach()
  set(${variable} "${total}" PARENT_SCOPE)
endfunction()
