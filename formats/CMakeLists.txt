shard_module(formats .
  SOURCES common/crc32c.cpp common/crc32c_x86.cpp common/text.cpp
          image/exif.cpp image/sniff.cpp
          index/builder.cpp index/dali.cpp index/index.cpp
          jpeg/huffman.cpp jpeg/structure.cpp jpeg/walk.cpp
          manifest/manifest.cpp manifest/skipped.cpp
          tar/header.cpp tar/scanner.cpp
          webdataset/names.cpp
  USES fmt::fmt
  PRIVATE PkgConfig::isal PkgConfig::utf8proc PkgConfig::xxhash nlohmann_json::nlohmann_json)
