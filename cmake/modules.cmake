# shard_module(NAME FOLDER SOURCES ... [USES ...] [PRIVATE ...])
#
# A static library shard_NAME whose headers are included as "NAME/...". Each module has an include
# root of its own, holding one link to its folder. So a header can be reached only by linking its
# module, and a dependency that points the wrong way does not compile.
function(shard_module name folder)
  cmake_parse_arguments(arg "" "" "SOURCES;USES;PRIVATE" ${ARGN})
  get_filename_component(folder "${folder}" ABSOLUTE)
  list(TRANSFORM arg_SOURCES PREPEND "${folder}/")
  add_library(shard_${name} STATIC ${arg_SOURCES})

  set(root "${PROJECT_BINARY_DIR}/include/${name}")
  file(MAKE_DIRECTORY "${root}")
  file(CREATE_LINK "${folder}" "${root}/${name}" SYMBOLIC)
  target_include_directories(shard_${name} PUBLIC "${root}")
  target_link_libraries(shard_${name} PUBLIC ${arg_USES} PRIVATE ${arg_PRIVATE})
endfunction()
