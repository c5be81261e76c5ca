# System packages only: the build downloads nothing. `./dev build` installs them on Debian.
find_package(Threads REQUIRED)
find_package(TBB REQUIRED)
find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(LibArchive 3.4 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(Boost 1.74 REQUIRED) # the headers of Boost.Math
find_path(protozero_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
find_package(BZip2 REQUIRED)
find_package(LibLZMA REQUIRED)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(GIF 5.2 REQUIRED)
find_package(TIFF 4.5 REQUIRED)

# glibc has iconv built in. But where GNU's library is installed, as by conda, its header comes first.
find_library(iconv_LIBRARY iconv)

find_package(PkgConfig REQUIRED)
pkg_check_modules(uring REQUIRED IMPORTED_TARGET liburing>=2.3)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash>=0.8)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd>=1.4)
pkg_check_modules(webp REQUIRED IMPORTED_TARGET libwebp libwebpdemux libwebpmux)
pkg_check_modules(lcms REQUIRED IMPORTED_TARGET lcms2)

if(SHARD_CUDA)
  find_package(CUDAToolkit 12 QUIET)
endif()
if(CUDAToolkit_FOUND)
  set(CMAKE_CUDA_COMPILER "${CUDAToolkit_NVCC_EXECUTABLE}" CACHE FILEPATH "nvcc")
  # Machine code for T4, A100 and H100 with their kin. Later GPUs compile the last one's PTX.
  set(CMAKE_CUDA_ARCHITECTURES "75-real;80-real;90" CACHE STRING "GPU generations")
  enable_language(CUDA)
  # Only the headers are needed: the libraries are loaded at run time, if they are asked for.
  foreach(header nvjpeg cufile)
    find_path(${header}_INCLUDE_DIR ${header}.h
      HINTS ${CUDAToolkit_INCLUDE_DIRS} "${SHARD_NVIDIA_WHEELS}/nvidia/cu13/include")
    if(NOT ${header}_INCLUDE_DIR)
      message(STATUS "No ${header}.h: shardbench will not use that library")
    endif()
  endforeach()
  message(STATUS "CUDA ${CUDAToolkit_VERSION}: shardbench will use a GPU where it finds one")
else()
  message(STATUS "No CUDA Toolkit 12 or later: shardbench will measure the host only")
endif()
