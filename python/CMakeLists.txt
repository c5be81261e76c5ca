find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

set(CMAKE_UNITY_BUILD OFF) # so that clang-tidy takes this folder's settings
nanobind_add_module(_native NB_SUPPRESS_WARNINGS NOMINSIZE
  native/arrays.cpp native/convert.cpp native/decode_settings.cpp native/loading.cpp
  native/module.cpp native/shared_memory.cpp ../tools/common/quantities.cpp)
target_compile_options(nanobind-static PRIVATE -w)
target_include_directories(_native PRIVATE . ../tools)
target_link_libraries(_native PRIVATE shard_loader $<TARGET_NAME_IF_EXISTS:shard_cudart>)

if(SKBUILD)
  install(TARGETS _native DESTINATION shardpack)
  install(TARGETS shardpack shardcheck shardbench DESTINATION shardpack/bin)
  get_property(components GLOBAL PROPERTY SHARD_COMPONENTS)
  foreach(component IN LISTS components)
    add_dependencies(_native ${component})
    install(TARGETS ${component} DESTINATION shardpack/lib)
  endforeach()
  return()
endif()

# For the tests, the build folder contains the package in the same layout as the wheel.
set(package "${CMAKE_CURRENT_BINARY_DIR}/shardpack")
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${package}")
file(MAKE_DIRECTORY "${package}")
file(CREATE_LINK "${PROJECT_BINARY_DIR}/bin" "${package}/bin" SYMBOLIC)
file(GLOB modules CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/shardpack" shardpack/*.py)
foreach(module IN LISTS modules)
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/shardpack/${module}" "${package}/${module}" SYMBOLIC)
endforeach()
