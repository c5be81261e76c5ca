#include "pipeline/output_format.h"

#include <fmt/format.h>

#include "base/format.h"
#include "formats/common/text.h"
#include "formats/compress/frames.h"
#include "parquet/load.h"

namespace shard {
namespace {

// The public enumerations begin as the formats' own do.
Codec codec_of(const TargetOptions& options) { return static_cast<Codec>(options.compression); }

int level_of(const TargetOptions& options) {
  return options.level.value_or(options.compression == Compression::zstd ? 3 : 6);
}

std::vector<std::string> raw_fields(const TargetOptions& options) {
  std::vector<std::string> fields;
  fields.reserve(options.raw.size());
  for (const std::string& field : options.raw) fields.push_back(ascii_lower(field));
  return fields;
}

/// Null if the format's own reader takes that compression.
const char* objection_to(ShardType type) {
  if (type == ShardType{Format::tfrecord, Codec::zstd})
    return "TensorFlow cannot read zstd; pass --compress gzip";
  if (type == ShardType{Format::mds, Codec::gzip})
    return "MDS is compressed with zstd; pass --compress zstd";
  return nullptr;
}

const char* readers_shut_out(ShardType type) {
  if (type == ShardType{Format::webdataset, Codec::gzip})
    return "DALI and wids cannot read these shards, and finding one sample means unpacking all "
           "before it";
  if (type == ShardType{Format::webdataset, Codec::zstd})
    return "DALI, wids and Hugging Face cannot read these shards, and webdataset needs 'pipe:zstd "
           "-dc'";
  if (type == ShardType{Format::tfrecord, Codec::gzip})
    return "DALI cannot read these shards, and TensorFlow needs compression_type='GZIP'";
  return nullptr;
}

}  // namespace

ShardType shard_type_of(const TargetOptions& options) {
  return {static_cast<Format>(options.format),
          options.format == Format::parquet ? Codec::none : codec_of(options)};
}

std::optional<TargetOptions> options_for(ShardType type) {
  if (type.codec > Codec::zstd || objection_to(type) != nullptr) return std::nullopt;
  return TargetOptions{static_cast<Format>(type.format), static_cast<Compression>(type.codec)};
}

OutputFormat make_output_format(const TargetOptions& options, std::span<const std::string> fields,
                                std::vector<std::string> classes) {
  for (std::string& name : classes) name = valid_utf8(name);
  return {shard_type_of(options), codec_of(options), level_of(options),
          row::columns_for(fields, raw_fields(options)), std::move(classes)};
}

void validate(const TargetOptions& options) {
  const auto refuse = [](const std::string& why) { throw Error(ErrorKind::usage, {}, why); };
  if (const char* objection = objection_to(shard_type_of(options))) refuse(objection);
  if (options.level && options.compression == Compression::none) refuse("--level needs --compress");
  const int most = options.compression == Compression::zstd ? 19 : 9;
  if (level_of(options) < 1 || level_of(options) > most) {
    refuse(fmt::format("--level must be from 1 to {} for {}", most, name_of(codec_of(options))));
  }
  if (options.format == Format::parquet) parquet::component({});
}

void record_target(const TargetOptions& options, OptionMap& recorded) {
  if (options.format != Format::webdataset)
    recorded["to"] = std::string(name_of(shard_type_of(options).format));
  if (!options.raw.empty()) recorded["raw"] = valid_utf8(joined(raw_fields(options), "\n"));
  if (options.compression != Compression::none) {
    recorded["compress"] = std::string(name_of(codec_of(options)));
    recorded["level"] = static_cast<std::uint64_t>(level_of(options));
    recorded["encoder"] = compressor_versions();
  }
  if (options.format == Format::parquet) recorded["encoder"] = parquet::component({}).version();
}

void judge_compression(const TargetOptions& options, std::uint64_t bytes,
                       std::uint64_t compressed_bytes, FindingLog& findings) {
  if (options.compression == Compression::none) return;
  const double share = static_cast<double>(compressed_bytes) / static_cast<double>(bytes + 1);
  if (share > 0.8) {
    findings.add(
        Severity::warning, "compression_futile", {},
        fmt::format("{} of the bytes are JPEGs or other files that are compressed already, "
                    "so compression will not pay; leave out --compress",
                    percent(share)));
  }
  if (const char* readers = readers_shut_out(shard_type_of(options))) {
    findings.add(Severity::warning, "compression_limits", {}, readers);
  }
}

bool is_compressed_field(std::string_view field) {
  return is_one_of(
      extension_of(field),
      std::array{"jpg", "jpeg", "png", "webp", "gif", "avif", "heic", "jxl", "jp2", "mp3", "flac",
                 "ogg", "opus", "m4a", "mp4",  "mkv", "webm", "mov",  "gz",  "zst", "xz",  "zip"});
}

}  // namespace shard
