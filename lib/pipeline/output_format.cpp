// Maps TargetOptions to a format's traits, and warns where compression will not help.
#include "pipeline/output_format.h"

#include "base/message.h"
#include "base/wording.h"
#include "formats/common/text.h"
#include "formats/compress/frames.h"
#include "parquet/component.h"

namespace shard {
namespace {

Codec codec_of(const TargetOptions& options) {
  if (options.compression == Compression::none) return Codec::none;
  return options.compression == Compression::gzip ? Codec::gzip : Codec::zstd;
}

int level_of(const TargetOptions& options) {
  return options.level.value_or(options.compression == Compression::zstd ? 3 : 6);
}

std::vector<std::string> raw_fields(const TargetOptions& options) {
  std::vector<std::string> fields;
  fields.reserve(options.raw.size());
  for (const std::string& field : options.raw) fields.push_back(ascii_lower(field));
  return fields;
}

}  // namespace

ShardType shard_type_of(const TargetOptions& options) {
  return {options.format, ShardType{options.format}.is_parquet() ? Codec::none : codec_of(options)};
}

std::optional<TargetOptions> options_for(ShardType type) {
  for (const Compression compression : {Compression::none, Compression::gzip, Compression::zstd}) {
    TargetOptions options{type.format, compression};
    if (codec_of(options) == type.codec && type.codec_support().refusal == nullptr) return options;
  }
  return std::nullopt;
}

OutputFormat make_output_format(const TargetOptions& options, std::span<const std::string> fields,
                                std::span<const std::string> shared_columns,
                                std::vector<std::string> classes) {
  for (std::string& name : classes) name = valid_utf8(name);
  return {shard_type_of(options), codec_of(options), level_of(options),
          row::columns_for(fields, raw_fields(options), shared_columns), std::move(classes)};
}

void validate(const TargetOptions& options) {
  const ShardType type = shard_type_of(options);
  require_usage(type.traits().is_writable,
                "{} can be read, but not written. Choose another format with <to>",
                type.traits().title);
  if (const char* refusal = type.codec_support().refusal) {
    throw_usage_error({}, message("{}. Pass <compress {}> instead", refusal,
                                  name_of(type.codec == Codec::gzip ? Codec::zstd : Codec::gzip)));
  }
  require_usage(!options.level || options.compression != Compression::none,
                "<level> sets the compression level, so it needs <compress>");
  const int max_level = options.compression == Compression::zstd ? 19 : 9;
  require_usage(level_of(options) >= 1 && level_of(options) <= max_level,
                "<level> must be from 1 to {} for {}", max_level, name_of(codec_of(options)));
  if (type.is_parquet()) parquet::component({});
}

void record_target(const TargetOptions& options, OptionMap& recorded) {
  if (options.format != TargetOptions().format)
    recorded["to"] = std::string(name_of(options.format));
  if (!options.raw.empty()) recorded["raw"] = valid_utf8(joined(raw_fields(options), "\n"));
  if (options.compression != Compression::none) {
    recorded["compress"] = std::string(name_of(codec_of(options)));
    recorded["level"] = static_cast<std::uint64_t>(level_of(options));
    recorded["encoder"] = compressor_versions();
  }
  if (shard_type_of(options).is_parquet()) recorded["encoder"] = parquet::component({}).version();
}

void warn_about_compression(const TargetOptions& options, std::uint64_t bytes,
                            std::uint64_t compressed_bytes, FindingLog& findings) {
  if (options.compression == Compression::none) return;
  const double share = static_cast<double>(compressed_bytes) / static_cast<double>(bytes + 1);
  if (share > 0.8) {
    findings.add(
        Severity::warning, "compression_futile", {},
        fmt::format("{} of the bytes are JPEGs or other files that are already compressed, so "
                    "compression will save little space. Leave out --compress",
                    percent(share)));
  }
  if (const char* readers = shard_type_of(options).codec_support().reader_limits) {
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
