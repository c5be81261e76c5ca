find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

set(CMAKE_UNITY_BUILD OFF) # so that clang-tidy takes this folder's settings
nanobind_add_module(_native NB_SUPPRESS_WARNINGS NOMINSIZE
  native/convert.cpp native/loading.cpp native/module.cpp ../tools/common/quantities.cpp)
target_compile_options(nanobind-static PRIVATE -w)
target_include_directories(_native PRIVATE . ../tools)
target_link_libraries(_native PRIVATE shard_loader)

if(SKBUILD)
  install(TARGETS _native DESTINATION shardpack)
  install(TARGETS shardpack shardcheck shardbench DESTINATION shardpack/bin)
  # The component loads Arrow from where this build found it, so a portable wheel leaves it out.
  if(TARGET shard_arrow AND NOT DEFINED ENV{SHARD_PORTABLE_WHEEL})
    add_dependencies(_native shard_arrow)
    set_target_properties(shard_arrow PROPERTIES
      INSTALL_RPATH "${SHARD_ARROW_WHEEL}/pyarrow" INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS shard_arrow DESTINATION shardpack/lib)
  endif()
  return()
endif()

# For the tests, the build folder holds the package as the wheel does.
set(package "${CMAKE_CURRENT_BINARY_DIR}/shardpack")
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${package}")
file(MAKE_DIRECTORY "${package}")
file(CREATE_LINK "${PROJECT_BINARY_DIR}/bin" "${package}/bin" SYMBOLIC)
file(GLOB modules CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/shardpack" shardpack/*.py)
foreach(module IN LISTS modules)
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/shardpack/${module}" "${package}/${module}" SYMBOLIC)
endforeach()
