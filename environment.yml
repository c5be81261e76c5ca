# Everything needed to build and test shardpack without root. `./dev` installs it in build/conda when
# it cannot use the system's packages. To use it yourself:
#
#   conda env create --file environment.yml && conda activate shardpack
name: shardpack
# No `nodefaults` entry: conda 26.7 takes it for the name of a channel, and fails.
channels:
  - conda-forge
dependencies:
  # Build tools. Version 1.7 of the compiler package is GCC 12, which every CUDA 12 and 13 accepts.
  - cxx-compiler=1.7
  - ccache
  - cmake>=3.22
  - ninja
  - pkg-config
  # Libraries
  - bzip2
  - cli11<2.5 # later versions lay out --help differently
  - expat
  - fmt
  - giflib>=5.2
  - isa-l
  - lcms2
  - libarchive>=3.4
  - libavif>=0.11
  - libboost-headers
  - libcurl>=7.85
  - libiconv
  - libjpeg-turbo
  - liblzma-devel
  - libpng
  - libsqlite>=3.38
  - libtiff>=4.5
  - liburing>=2.3
  - libutf8proc
  - libwebp-base
  - nettle
  - nlohmann_json>=3.11
  - pugixml>=1.11
  - tbb-devel>=2021
  - xxhash>=0.8
  - yaml-cpp
  - zlib
  - zstd
  # For the Python package
  - git
  - pip
  - python>=3.11,<3.14
  # For the tests
  - catch2
  - libfuse>=3
  - libseccomp
  - openssl
  - strace
  - xz
