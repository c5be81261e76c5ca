// The table of shard formats, and the look-ups in it by name, file name and content.
#include "formats/shard/format_traits.h"

#include <array>

#include "formats/common/text.h"
#include "formats/lmdb/tree.h"
#include "formats/mds/mds.h"
#include "formats/recordio/recordio.h"
#include "formats/tar/header.h"
#include "formats/tfrecord/tfrecord.h"

namespace shard {
namespace {

bool has_extension(std::string_view name, std::initializer_list<std::string_view> extensions) {
  return name.find('.') != std::string_view::npos && is_one_of(extension_of(name), extensions);
}

bool is_tar_file_name(std::string_view name) {
  return has_extension(name, {"tar", "tgz", "tzst", "txz", "tbz", "tbz2"});
}
/// TensorFlow's shards may have no extension, and end as `train-00000-of-01024` does.
bool is_tfrecord_name(std::string_view name) {
  const std::size_t of = name.rfind("-of-");
  return has_extension(name, {"tfrecord", "tfrecords", "tfrec"}) ||
         (of != std::string_view::npos && of > 0 && is_ascii_digit(name[of - 1]) &&
          parse_unsigned(name.substr(of + 4)));
}
bool is_mds_name(std::string_view name) { return has_extension(name, {"mds"}); }
bool is_parquet_name(std::string_view name) { return has_extension(name, {"parquet"}); }
bool is_arrow_name(std::string_view name) {
  return has_extension(name, {"arrow", "arrows", "feather"});
}
bool is_recordio_name(std::string_view name) { return has_extension(name, {"rec"}); }
bool is_lmdb_name(std::string_view name) {
  return has_extension(name, {"mdb", "lmdb"}) && name != "lock.mdb";
}

bool starts_as_tar(std::string_view start) {
  return start.size() >= tar::block_bytes &&
         tar::parse_header(as_bytes(start).first(tar::block_bytes));
}
bool starts_as_tfrecord(std::string_view start) {
  return tfrecord::parse_header(start).has_value();
}
bool starts_as_parquet(std::string_view start) { return start.starts_with("PAR1"); }
/// A stream has only a marker, the padded size of its schema, and an offset into that schema.
bool starts_as_arrow(std::string_view start) {
  if (start.starts_with("ARROW1")) return true;
  if (start.size() < 12 || !start.starts_with("\xff\xff\xff\xff")) return false;
  const auto schema_bytes = load<std::uint32_t>(&start[4]);
  const auto root = load<std::uint32_t>(&start[8]);
  return schema_bytes % 8 == 0 && schema_bytes < (1U << 30) && root >= 4 && root < schema_bytes;
}

// A member that a row omits, or a format without a row, is a compile error.
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wmissing-field-initializers"
#pragma GCC diagnostic error "-Wswitch"

constexpr FormatTraits webdataset_row{
    .format = Format::webdataset,
    .name = "webdataset",
    .title = "WebDataset",
    .suffix = ".tar",
    .matches_name = is_tar_file_name,
    .matches_content = starts_as_tar,
    .priority = 0,
    .is_writable = true,
    .layout = ShardLayout::tar,
    .make_encoder = nullptr,
    .make_decoder = nullptr,
    .gzip = {".gz", nullptr,
             "DALI and wids cannot read gzip-compressed shards. To read one sample, a reader must "
             "decompress everything before it in the shard"},
    .zstd = {".zst", nullptr,
             "DALI, wids and Hugging Face cannot read zstd-compressed shards, and webdataset needs "
             "'pipe:zstd -dc' to read them"},
    .keys = KeyRule::member_name,
    .columns = ColumnRule::none,
    .has_json_type = false,
    .max_shard_bytes = UINT64_MAX,
    .has_record_checksums = false,
    .has_dali_index = true,
    .count_files = CountFiles::webdataset};

constexpr FormatTraits tfrecord_row{
    .format = Format::tfrecord,
    .name = "tfrecord",
    .title = "TFRecord",
    .suffix = ".tfrecord",
    .matches_name = is_tfrecord_name,
    .matches_content = starts_as_tfrecord,
    .priority = 2,
    .is_writable = true,
    .layout = ShardLayout::records,
    .make_encoder = tfrecord::make_encoder,
    .make_decoder = tfrecord::make_decoder,
    .gzip = {".gz", nullptr,
             "DALI cannot read gzip-compressed shards, and TensorFlow needs "
             "compression_type='GZIP' to read them"},
    .zstd = {".zst", "TensorFlow cannot read zstd-compressed shards"},
    .keys = KeyRule::any_bytes,
    .columns = ColumnRule::per_sample,
    .has_json_type = false,
    .max_shard_bytes = UINT64_MAX,
    .has_record_checksums = true,
    .has_dali_index = true,
    .count_files = CountFiles::none};

constexpr FormatTraits mds_row{.format = Format::mds,
                               .name = "mds",
                               .title = "MDS",
                               .suffix = ".mds",
                               .matches_name = is_mds_name,
                               .matches_content = mds::begins_as_shard,
                               .priority = 1,
                               .is_writable = true,
                               .layout = ShardLayout::records,
                               .make_encoder = mds::make_encoder,
                               .make_decoder = mds::make_decoder,
                               .gzip = {".gz", "shardpack writes MDS with zstd compression only"},
                               .zstd = {".zstd"},
                               .keys = KeyRule::utf8,
                               .columns = ColumnRule::required,
                               .has_json_type = true,
                               .max_shard_bytes = UINT32_MAX,  // its offsets have 32 bits
                               .has_record_checksums = false,
                               .has_dali_index = false,
                               .count_files = CountFiles::shard_list};

constexpr FormatTraits parquet_row{.format = Format::parquet,
                                   .name = "parquet",
                                   .title = "Parquet",
                                   .suffix = ".parquet",
                                   .matches_name = is_parquet_name,
                                   .matches_content = starts_as_parquet,
                                   .priority = 3,  // img2dataset writes Parquet beside its tars
                                   .is_writable = true,
                                   .layout = ShardLayout::parquet,
                                   .make_encoder = tfrecord::make_encoder,
                                   .make_decoder = tfrecord::make_decoder,
                                   .gzip = {".gz"},
                                   .zstd = {".zst"},
                                   .keys = KeyRule::utf8,
                                   .columns = ColumnRule::nullable,
                                   .has_json_type = false,
                                   .max_shard_bytes = UINT64_MAX,
                                   .has_record_checksums = false,
                                   .has_dali_index = false,
                                   .count_files = CountFiles::none};

constexpr FormatTraits arrow_row{.format = Format::arrow,
                                 .name = "arrow",
                                 .title = "Arrow",
                                 .suffix = ".arrow",
                                 .matches_name = is_arrow_name,
                                 .matches_content = starts_as_arrow,
                                 .priority = 6,
                                 .is_writable = false,
                                 .layout = ShardLayout::rows,
                                 .make_encoder = nullptr,
                                 .make_decoder = tfrecord::make_decoder,
                                 .gzip = {".gz"},
                                 .zstd = {".zst"},
                                 .keys = KeyRule::any_bytes,
                                 .columns = ColumnRule::nullable,
                                 .has_json_type = false,
                                 .max_shard_bytes = UINT64_MAX,
                                 .has_record_checksums = false,
                                 .has_dali_index = false,
                                 .count_files = CountFiles::none};

constexpr FormatTraits recordio_row{.format = Format::recordio,
                                    .name = "recordio",
                                    .title = "RecordIO",
                                    .suffix = ".rec",
                                    .matches_name = is_recordio_name,
                                    .matches_content = recordio::begins_as_shard,
                                    .priority = 4,
                                    .is_writable = false,
                                    .layout = ShardLayout::records,
                                    .make_encoder = nullptr,
                                    .make_decoder = recordio::make_decoder,
                                    .gzip = {".gz"},
                                    .zstd = {".zst"},
                                    .keys = KeyRule::any_bytes,
                                    .columns = ColumnRule::per_sample,
                                    .has_json_type = false,
                                    .max_shard_bytes = UINT64_MAX,
                                    .has_record_checksums = false,
                                    .has_dali_index = false,
                                    .count_files = CountFiles::none};

constexpr FormatTraits lmdb_row{.format = Format::lmdb,
                                .name = "lmdb",
                                .title = "LMDB",
                                .suffix = ".mdb",
                                .matches_name = is_lmdb_name,
                                .matches_content = lmdb::begins_as_database,
                                .priority = 5,
                                .is_writable = false,
                                .layout = ShardLayout::rows,
                                .make_encoder = nullptr,
                                .make_decoder = tfrecord::make_decoder,
                                .gzip = {".gz"},
                                .zstd = {".zst"},
                                .keys = KeyRule::any_bytes,
                                .columns = ColumnRule::nullable,
                                .has_json_type = false,
                                .max_shard_bytes = UINT64_MAX,
                                .has_record_checksums = false,
                                .has_dali_index = false,
                                .count_files = CountFiles::none};

/// Null past the last format.
constexpr const FormatTraits* row_of(Format format) {
  switch (format) {
    case Format::webdataset:
      return &webdataset_row;
    case Format::tfrecord:
      return &tfrecord_row;
    case Format::mds:
      return &mds_row;
    case Format::parquet:
      return &parquet_row;
    case Format::arrow:
      return &arrow_row;
    case Format::recordio:
      return &recordio_row;
    case Format::lmdb:
      return &lmdb_row;
  }
  return nullptr;
}

#pragma GCC diagnostic pop

constexpr bool rows_are_consistent(unsigned number = 0) {
  const FormatTraits* row = row_of(static_cast<Format>(number));
  if (row == nullptr) return true;
  const bool has_codec =
      (row->make_encoder != nullptr) == row->is_writable && row->make_decoder != nullptr;
  return row->format == static_cast<Format>(number) &&
         has_codec == (row->layout != ShardLayout::tar) && rows_are_consistent(number + 1);
}
#ifndef __SANITIZE_ADDRESS__  // with the sanitizers, GCC cannot compare addresses at compile time
static_assert(rows_are_consistent(), "a row is in the wrong case, or lacks its encoder or decoder");
#endif

constexpr auto codec_names =
    std::to_array<std::string_view>({"none", "gzip", "zstd", "xz", "bzip2"});

std::optional<Format> find_format(const auto& matches) {
  const auto found = std::ranges::find_if(all_formats(), matches);
  return found == all_formats().end() ? std::nullopt : std::optional((*found)->format);
}

}  // namespace

const FormatTraits& traits_of(Format format) { return *row_of(format); }

const std::vector<const FormatTraits*>& all_formats() {
  static const auto rows = [] {
    std::vector<const FormatTraits*> found;
    while (const FormatTraits* row = row_of(static_cast<Format>(found.size())))
      found.push_back(row);
    return found;
  }();
  return rows;
}

CodecSupport ShardType::codec_support() const {
  if (codec == Codec::gzip) return traits().gzip;
  if (codec == Codec::zstd) return traits().zstd;
  return {codec == Codec::none ? "" : codec == Codec::xz ? ".xz" : ".bz2"};
}

std::string_view name_of(Codec codec) { return codec_names.at(static_cast<std::size_t>(codec)); }

std::optional<Format> format_named(std::string_view name) {
  return find_format(
      [&](const FormatTraits* row) { return row->is_writable && row->name == name; });
}

std::optional<Codec> codec_named(std::string_view name) {
  const auto number = std::ranges::find(codec_names, name) - codec_names.begin();
  return number < std::ssize(codec_names) ? std::optional(static_cast<Codec>(number))
                                          : std::nullopt;
}

std::string suffix_of(ShardType type) {
  return std::string(type.traits().suffix) + type.codec_support().suffix;
}

std::optional<Format> format_by_name(std::string_view name) {
  if (name.starts_with('.')) return std::nullopt;
  std::string lower = ascii_lower(name);
  if (has_extension(lower, {"gz", "zst", "zstd", "xz", "bz2", "br", "snappy"}))
    lower.resize(lower.rfind('.'));
  return find_format([&](const FormatTraits* row) { return row->matches_name(lower); });
}

std::optional<Format> sniff_format(std::string_view start) {
  return find_format([&](const FormatTraits* row) { return row->matches_content(start); });
}

Codec sniff_codec(std::string_view start) {
  const bool is_zlib =
      start.size() > 2 && start[0] == 0x78 && big_endian(start.substr(0, 2)) % 31 == 0;
  if (start.starts_with("\x1f\x8b") || is_zlib) return Codec::gzip;
  // zstd may begin with a skippable frame, as pzstd's output does.
  const bool is_skippable =
      start.size() >= 4 && (load<std::uint32_t>(start.data()) & ~0xFU) == 0x184D2A50;
  if (start.starts_with("\x28\xb5\x2f\xfd") || is_skippable) return Codec::zstd;
  if (start.starts_with("\xfd\x37zXZ")) return Codec::xz;
  return start.starts_with("BZh") ? Codec::bzip2 : Codec::none;
}

}  // namespace shard
