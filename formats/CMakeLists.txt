shard_module(. NAME formats
  USES shard_api fmt::fmt
  PRIVATE PkgConfig::isal PkgConfig::utf8proc PkgConfig::xxhash nlohmann_json::nlohmann_json
          ZLIB::ZLIB PkgConfig::zstd LibLZMA::LibLZMA BZip2::BZip2 PkgConfig::nettle PkgConfig::yaml
          PkgConfig::pugixml $<$<BOOL:${iconv_LIBRARY}>:${iconv_LIBRARY}>)
