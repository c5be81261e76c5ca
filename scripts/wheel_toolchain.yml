# The compiler and libraries of the manylinux_2_28 wheels. scripts/wheel.sh installs them.
channels: [conda-forge]
dependencies:
  - gxx_impl_linux-64=12
  - sysroot_linux-64=2.28
  - cmake
  - ninja
  - pkg-config

  # The wheels use the system's libstdc++, which can be as old as GCC 8's. So the shared C++
  # libraries are conda-forge's last builds with GCC 10: later builds need a newer libstdc++.
  - fmt=9.1.0=h924138e_0
  - lerc=4.0.0=h27087fc_0 # for libtiff
  - pugixml=1.11.4=h9c3ff4c_0
  - tbb-devel=2021.7.0=h924138e_0
  - yaml-cpp-static=0.8

  - libarchive=*=lgpl_* # the default build links LZO, which is under the GPL
  - libxml2-16=2.15.4=hbdfff7e_1 # for libarchive; this build does not link ICU

  - bzip2
  - cli11<2.5 # later versions change the layout of --help
  - expat
  - giflib=5.2
  - isa-l
  - lcms2
  - libavif16>=1.4.2 # earlier builds have dav1d 1.2, which notices less damage; see wheel.sh too
  - libboost-headers
  - libcurl
  - libjpeg-turbo
  - liblzma-devel
  - libpng
  - libsqlite
  - libtiff
  - liburing
  - libutf8proc
  - libwebp-base
  - nettle=3
  - nlohmann_json
  - xxhash
  - zlib
  - zstd
