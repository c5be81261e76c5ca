shard_module(formats .
  SOURCES archive/zip.cpp
          common/crc32c.cpp common/crc32c_x86.cpp common/digest.cpp common/text.cpp
          compress/expander.cpp compress/frames.cpp
          image/exif.cpp image/sniff.cpp
          index/builder.cpp index/dali.cpp index/index.cpp
          jpeg/coefficients.cpp jpeg/huffman.cpp jpeg/plain_scan.cpp jpeg/skip_table.cpp
          jpeg/structure.cpp jpeg/walk.cpp
          json/lookup.cpp json/records.cpp json/types.cpp
          labels/json_scene.cpp labels/label_studio.cpp labels/yolo.cpp
          manifest/counts.cpp manifest/manifest.cpp manifest/skipped.cpp
          mds/layout.cpp mds/values.cpp
          row/row.cpp
          shard/form.cpp
          table/csv.cpp table/encoding.cpp table/layout.cpp
          tar/header.cpp tar/scanner.cpp
          tfrecord/example.cpp
          webdataset/names.cpp
  USES fmt::fmt
  PRIVATE PkgConfig::isal PkgConfig::utf8proc PkgConfig::xxhash nlohmann_json::nlohmann_json
          ZLIB::ZLIB PkgConfig::zstd LibLZMA::LibLZMA BZip2::BZip2
          $<$<BOOL:${iconv_LIBRARY}>:${iconv_LIBRARY}>)
