cmake_minimum_required(VERSION 3.22)
project(shard VERSION 0.2.0 DESCRIPTION "Pack, check and replay training datasets" LANGUAGES CXX)

option(SHARD_TESTS "Build the tests" OFF)
option(SHARD_PYTHON "Build the Python package" OFF)
option(SHARD_CUDA "Use the CUDA Toolkit if it is found" ON)
set(SHARD_NVIDIA_WHEELS "${PROJECT_SOURCE_DIR}/build/nvidia" CACHE PATH
  "Where the wheels of nvJPEG and cuFile are unpacked, for a CUDA Toolkit without them")
set(SHARD_ARROW_WHEEL "${PROJECT_SOURCE_DIR}/build/arrow" CACHE PATH
  "Where pyarrow's wheel is unpacked, for a system without Apache Arrow")
option(SHARD_UNITY "Compile each module as one unit, in a third of the time" ON)
option(SHARD_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_UNITY_BUILD ${SHARD_UNITY})
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# Aggregates have defaults on purpose, so leaving members out of an initializer is no mistake.
set(warnings -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wsign-conversion -Wnon-virtual-dtor
             -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  list(APPEND warnings -Wno-restrict) # GCC 12 reports it falsely for std::string's operator+
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND SHARD_UNITY)
  list(APPEND warnings -Wno-subobject-linkage) # it takes the sources of a unit for headers
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  list(APPEND warnings -Wno-psabi) # notes about a change in GCC 10 that affects only older code
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  list(APPEND warnings -Wno-deprecated-declarations) # GCC 12's std::stable_sort uses one
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  # Instrumented code misleads these two, in fmt and std::optional. The release build keeps them.
  list(APPEND warnings -Wno-maybe-uninitialized -Wno-stringop-overflow)
endif()
if(SHARD_WERROR)
  list(APPEND warnings -Werror)
  add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${warnings};-fno-semantic-interposition>")
# A fused multiply-add would round pixels and statistics differently from one CPU to another.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off>)
# A module is one object file, so a program would otherwise carry all of each module that it uses.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-ffunction-sections>)
add_link_options(LINKER:--gc-sections)

include(cmake/dependencies.cmake)
include(cmake/modules.cmake)

add_subdirectory(formats)
add_subdirectory(lib)
add_subdirectory(tools)
add_subdirectory(samples)
if(SHARD_PYTHON)
  add_subdirectory(python)
endif()
if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  include(cmake/install.cmake)
endif()
if(SHARD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
