#include "formats/manifest/manifest.h"

#include <fmt/core.h>

#include <charconv>
#include <nlohmann/json.hpp>
#include <set>

#include "formats/common/crc32c.h"
#include "formats/common/text.h"

namespace shard {
namespace {

// Objects are sorted maps, not ordered_json, whose look-ups make many shards quadratic.
using Json = nlohmann::json;

constexpr int max_nesting = 64;

/// Gives a discarded value for text that is not JSON, or is nested too deeply.
Json parse_json(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\\') ++i;
    if (c == '"') in_string = !in_string;
    if (in_string) continue;
    if (c == ']' || c == '}') --depth;
    if ((c == '[' || c == '{') && ++depth > max_nesting) return Json::value_t::discarded;
  }
  return Json::parse(text, nullptr, false);
}

const Json& member(const Json& object, const char* key, Json::value_t type) {
  const auto found = object.find(key);
  if (found == object.end() || found->type() != type) {
    throw FormatError(fmt::format("\"{}\" is missing or of the wrong type", key));
  }
  return *found;
}

std::uint64_t number(const Json& object, const char* key) {
  return member(object, key, Json::value_t::number_unsigned).get<std::uint64_t>();
}

std::string text(const Json& object, const char* key) {
  return member(object, key, Json::value_t::string).get<std::string>();
}

std::vector<std::string> texts(const Json& object, const char* key) {
  std::vector<std::string> values;
  for (const Json& value : member(object, key, Json::value_t::array)) {
    if (!value.is_string()) throw FormatError(fmt::format("\"{}\" must hold text only", key));
    values.push_back(value.get<std::string>());
  }
  return values;
}

std::string hex(std::uint32_t crc) { return fmt::format("{:08x}", crc); }

std::uint32_t checksum(const Json& object, const char* key) {
  const std::string digits = text(object, key);
  const char* end = digits.data() + digits.size();
  std::uint32_t value = 0;
  if (digits.size() != 8 || std::from_chars(digits.data(), end, value, 16).ptr != end) {
    throw FormatError(fmt::format("\"{}\" is not eight hexadecimal digits", key));
  }
  return value;
}

/// Nothing else would show a change to these, and a lost class shifts every label after it.
std::uint32_t names_checksum(const Json& manifest) {
  std::string names;
  for (const char* list : {"fields", "classes"}) {
    for (const std::string& name : texts(manifest, list)) names += name + '\0';
  }
  return crc32c(as_bytes(names));
}

ShardEntry parse_shard(const Json& shard) {
  ShardEntry entry{.name = text(shard, "name"),
                   .split = text(shard, "split"),
                   .samples = number(shard, "samples"),
                   .bytes = number(shard, "bytes"),
                   .crc = checksum(shard, "crc32c"),
                   .index_crc = checksum(shard, "index_crc32c"),
                   .dali_crc = checksum(shard, "dali_crc32c")};
  if (entry.name.find_first_of(std::string_view("/\0", 2)) != std::string::npos ||
      entry.name.starts_with('.') || !entry.name.ends_with(".tar")) {
    throw FormatError(fmt::format("\"{}\" is not the plain name of a tar file", entry.name));
  }
  if (text(shard, "format") != "webdataset" || text(shard, "compression") != "none") {
    throw VersionError(fmt::format("{} is not a plain WebDataset tar", entry.name));
  }
  return entry;
}

std::map<std::string, OptionValue> parse_options(const Json& object) {
  std::map<std::string, OptionValue> options;
  for (const auto& [name, value] : object.items()) {
    if (value.is_boolean()) options[name] = value.get<bool>();
    if (value.is_number_unsigned()) options[name] = value.get<std::uint64_t>();
    if (value.is_string()) options[name] = value.get<std::string>();
  }
  return options;
}

Json open_clip_sizes(const Manifest& manifest) {
  Json sizes = Json::object();
  for (const ShardEntry& shard : manifest.shards) sizes[shard.name] = shard.samples;
  return sizes;
}

Json timm_info(const Manifest& manifest) {
  Json splits = Json::object();
  for (const ShardEntry& shard : manifest.shards) {
    Json& split = splits[shard.split];
    split["name"] = shard.split;
    split["num_samples"] = split.value("num_samples", std::uint64_t{0}) + shard.samples;
    split["filenames"].push_back(shard.name);
    split["shard_lengths"].push_back(shard.samples);
  }
  return {{"splits", splits}};
}

/// wids knows no splits, so it gets the training split, or failing that the first.
Json wids_index(const Manifest& manifest) {
  const auto train = std::ranges::find(manifest.shards, "train", &ShardEntry::split);
  const std::string& split = (train != manifest.shards.end() ? *train : manifest.shards[0]).split;
  Json shards = Json::array();
  for (const ShardEntry& shard : manifest.shards) {
    if (shard.split != split) continue;
    shards.push_back({{"url", shard.name}, {"nsamples", shard.samples}, {"filesize", shard.bytes}});
  }
  return {{"__kind__", "wids-shard-index-v1"},
          {"wids_version", 1},
          {"name", split},
          {"shardlist", shards}};
}

Json count_file(std::string_view name, const Manifest& manifest) {
  if (name == count_file_names[0]) return open_clip_sizes(manifest);
  if (name == count_file_names[1]) return timm_info(manifest);
  return wids_index(manifest);
}

}  // namespace

std::uint64_t Manifest::samples() const {
  std::uint64_t total = 0;
  for (const ShardEntry& shard : shards) total += shard.samples;
  return total;
}

std::uint64_t Manifest::bytes() const {
  std::uint64_t total = 0;
  for (const ShardEntry& shard : shards) total += shard.bytes;
  return total;
}

std::string encode_manifest(const Manifest& manifest) {
  Json out = {{"format_version", current_format_version},
              {"samples", manifest.samples()},
              {"bytes", manifest.bytes()},
              {"fields", manifest.fields},
              {"classes", Json::array()},
              {"options", Json::object()},
              {"skipped_by_reason", manifest.skipped_by_reason},
              {"shards", Json::array()}};
  for (const std::string& name : manifest.classes) out["classes"].push_back(valid_utf8(name));
  for (const auto& [name, value] : manifest.options) {
    out["options"][name] = std::visit([](const auto& held) { return Json(held); }, value);
  }
  for (const ShardEntry& shard : manifest.shards) {
    out["shards"].push_back({{"name", shard.name},
                             {"split", shard.split},
                             {"samples", shard.samples},
                             {"bytes", shard.bytes},
                             {"crc32c", hex(shard.crc)},
                             {"format", "webdataset"},
                             {"compression", "none"},
                             {"index_crc32c", hex(shard.index_crc)},
                             {"dali_crc32c", hex(shard.dali_crc)}});
  }
  if (!manifest.plan_digest.empty()) out["plan_digest"] = manifest.plan_digest;
  out["names_crc32c"] = hex(names_checksum(out));
  return out.dump(1) + '\n';
}

Manifest parse_manifest(std::string_view text) {
  const Json in = parse_json(text);
  if (!in.is_object()) throw FormatError("it is not a JSON object");
  if (const auto version = number(in, "format_version"); version != current_format_version) {
    throw VersionError(fmt::format("its format version is {}, and this build reads version {}",
                                   version, current_format_version));
  }
  Manifest manifest{.fields = texts(in, "fields"),
                    .classes = texts(in, "classes"),
                    .options = parse_options(member(in, "options", Json::value_t::object))};
  if (names_checksum(in) != checksum(in, "names_crc32c")) {
    throw FormatError("its fields or classes do not match their checksum");
  }
  const Json& skipped = member(in, "skipped_by_reason", Json::value_t::object);
  for (const auto& reason : skipped.items()) {
    manifest.skipped_by_reason[reason.key()] = number(skipped, reason.key().c_str());
  }
  if (in.contains("plan_digest"))
    manifest.plan_digest = member(in, "plan_digest", Json::value_t::string).get<std::string>();
  std::set<std::string> names;
  for (const Json& shard : member(in, "shards", Json::value_t::array)) {
    const ShardEntry& entry = manifest.shards.emplace_back(parse_shard(shard));
    if (!names.insert(entry.name).second) {
      throw FormatError(fmt::format("it lists {} twice", entry.name));
    }
  }
  if (manifest.shards.empty()) throw FormatError("it lists no shards");
  if (manifest.samples() != number(in, "samples") || manifest.bytes() != number(in, "bytes")) {
    throw FormatError("its totals are not the sums over its shards");
  }
  return manifest;
}

bool is_foreign_manifest(std::string_view text) {
  // Our checksum's key outlives any single damaged byte elsewhere, the version's key included.
  const Json in = parse_json(text);
  return !in.is_discarded() && text.find("\"index_crc32c\"") == std::string_view::npos &&
         !(in.contains("format_version") && in.contains("shards"));
}

std::string encode_count_file(std::string_view name, const Manifest& manifest) {
  return count_file(name, manifest).dump(1) + '\n';
}

bool count_file_agrees(std::string_view name, std::string_view text, const Manifest& manifest) {
  const Json found = parse_json(text);
  return !found.is_discarded() && found == count_file(name, manifest);
}

}  // namespace shard
