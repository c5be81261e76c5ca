// Encodes, parses and validates manifest.json and the lines of skipped.jsonl.
#include "formats/manifest/manifest.h"

#include <fmt/format.h>

#include <charconv>
#include <set>
#include <utility>

#include "formats/common/crc32c.h"
#include "formats/json/tree.h"

namespace shard {
namespace {

using Json = json::JsonTree;

const Json& member(const Json& object, const char* key, Json::value_t type) {
  const auto found = object.find(key);
  if (found == object.end() || found->type() != type) {
    throw FormatError(fmt::format("\"{}\" is missing or has the wrong type", key));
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
    if (!value.is_string()) throw FormatError(fmt::format("\"{}\" must contain only strings", key));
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

/// Covers the fields, classes and splits, which nothing else protects. A lost class shifts every
/// label after it, and a shard in the wrong split leaks.
std::uint32_t names_checksum(const Json& manifest) {
  std::string names;
  for (const char* list : {"fields", "classes"}) {
    for (const std::string& name : texts(manifest, list)) names += name + '\0';
  }
  for (const Json& shard : member(manifest, "shards", Json::value_t::array))
    names += text(shard, "name") + '\0' + text(shard, "split") + '\0';
  if (manifest.contains("shard_folder")) names += text(manifest, "shard_folder");
  return crc32c(as_bytes(names));
}

/// Covers what `add` and `--resume` go by, and the counts of what was left out.
std::uint32_t options_checksum(const Json& manifest) {
  std::string covered;
  for (const char* key :
       {"options", "skipped_by_reason", "skipped_list", "plan_digest", "source_digest"}) {
    if (manifest.contains(key)) covered += manifest[key].dump();  // sorted keys, no spaces
    covered += '\0';
  }
  return crc32c(as_bytes(covered));
}

/// A name at the dataset's top, or for MDS in a folder that is named after the split.
bool is_safe_name(const ShardEntry& shard) {
  std::string_view name = shard.name;
  if (shard.type.traits().count_files == CountFiles::shard_list &&
      name.starts_with(shard.split + '/') &&
      std::ranges::all_of(shard.split, [](char c) { return c != '.' && c != '/' && c != '\0'; })) {
    name.remove_prefix(shard.split.empty() ? 0 : shard.split.size() + 1);
  }
  return name.find_first_of(std::string_view("/\0", 2)) == std::string_view::npos &&
         format_by_name(name) == shard.type.format;
}

ShardEntry parse_shard(const Json& shard) {
  ShardEntry entry{.name = text(shard, "name"),
                   .split = text(shard, "split"),
                   .samples = number(shard, "samples"),
                   .bytes = number(shard, "bytes"),
                   .crc = checksum(shard, "crc32c"),
                   .index_crc = checksum(shard, "index_crc32c")};
  const std::optional<Format> format = format_named(text(shard, "format"));
  const std::optional<Codec> codec = codec_named(text(shard, "compression"));
  if (!format || !codec) throw VersionError(fmt::format("{} has an unknown format", entry.name));
  entry.type = {*format, *codec};
  if (!is_safe_name(entry)) {
    throw FormatError(fmt::format("\"{}\" is not a valid shard file name", entry.name));
  }
  if (entry.has_dali_index()) entry.dali_crc = checksum(shard, "dali_crc32c");
  entry.uncompressed_bytes =
      entry.type.is_uncompressed() ? entry.bytes : number(shard, "plain_bytes");
  entry.uncompressed_crc =
      entry.type.is_uncompressed() ? entry.crc : checksum(shard, "plain_crc32c");
  return entry;
}

Json encode_shard(const ShardEntry& shard) {
  Json out = {{"name", shard.name},
              {"split", shard.split},
              {"samples", shard.samples},
              {"bytes", shard.bytes},
              {"crc32c", hex(shard.crc)},
              {"format", name_of(shard.type.format)},
              {"compression", name_of(shard.type.codec)},
              {"index_crc32c", hex(shard.index_crc)}};
  if (shard.has_dali_index()) out["dali_crc32c"] = hex(shard.dali_crc);
  if (!shard.type.is_uncompressed()) {
    out.update(
        {{"plain_bytes", shard.uncompressed_bytes}, {"plain_crc32c", hex(shard.uncompressed_crc)}});
  }
  return out;
}

bool has_later_keys(const Json& manifest) {
  constexpr std::array known{
      "format_version", "samples",           "bytes",         "fields",         "classes",
      "options",        "skipped_by_reason", "shards",        "adopted",        "plan_digest",
      "names_crc32c",   "skipped_list",      "source_digest", "options_crc32c", "shard_folder"};
  return std::cmp_less(
      std::ranges::count_if(known, [&](auto key) { return manifest.contains(key); }),
      manifest.size());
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

std::vector<std::string> Manifest::texts(const std::string& option) const {
  const auto found = options.find(option);
  const auto* lines = found == options.end() ? nullptr : std::get_if<std::string>(&found->second);
  std::vector<std::string> items;
  for (std::size_t at = 0; lines != nullptr && at < lines->size(); at += items.back().size() + 1) {
    items.push_back(lines->substr(at, lines->find('\n', at) - at));
  }
  return items;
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
  for (const ShardEntry& shard : manifest.shards) out["shards"].push_back(encode_shard(shard));
  if (manifest.is_adopted) out["adopted"] = true;
  if (!manifest.shard_folder.empty()) out["shard_folder"] = manifest.shard_folder;
  if (!manifest.plan_digest.empty()) out["plan_digest"] = manifest.plan_digest;
  if (!manifest.source_digest.empty()) out["source_digest"] = manifest.source_digest;
  if (const auto& list = manifest.skipped_list) {
    out["skipped_list"] = {{"bytes", list->bytes}, {"crc32c", hex(list->crc)}};
    out["options_crc32c"] = hex(options_checksum(out));
  }
  out["names_crc32c"] = hex(names_checksum(out));
  return out.dump(1) + '\n';
}

Manifest parse_manifest(std::string_view text) {
  const Json in = json::parse_tree(text);
  if (!in.is_object())
    throw FormatError("the file is not a JSON object, or is nested more than 64 levels deep");
  if (const auto version = number(in, "format_version"); version != current_format_version) {
    throw VersionError(
        fmt::format("the manifest has format version {}, but this build reads version {}", version,
                    current_format_version));
  }
  Manifest manifest{.fields = texts(in, "fields"),
                    .classes = texts(in, "classes"),
                    .options = parse_options(member(in, "options", Json::value_t::object))};
  const Json& skipped = member(in, "skipped_by_reason", Json::value_t::object);
  for (const auto& reason : skipped.items()) {
    manifest.skipped_by_reason[reason.key()] = number(skipped, reason.key().c_str());
  }
  for (const auto& [key, value] : {std::pair("plan_digest", &manifest.plan_digest),
                                   std::pair("source_digest", &manifest.source_digest),
                                   std::pair("shard_folder", &manifest.shard_folder)}) {
    if (in.contains(key)) *value = member(in, key, Json::value_t::string).get<std::string>();
  }
  manifest.is_adopted = in.contains("adopted");
  std::set<std::string> names;
  for (const Json& shard : member(in, "shards", Json::value_t::array)) {
    const ShardEntry& entry = manifest.shards.emplace_back(parse_shard(shard));
    if (!names.insert(entry.name).second) {
      throw FormatError(fmt::format("the shard {} is listed twice", entry.name));
    }
  }
  if (manifest.shards.empty()) throw FormatError("no shards are listed");
  if (manifest.samples() != number(in, "samples") || manifest.bytes() != number(in, "bytes")) {
    throw FormatError("the totals do not match the sums over the shards");
  }
  if (names_checksum(in) != checksum(in, "names_crc32c")) {
    throw FormatError("the fields, classes, shard names or splits do not match their checksum");
  }
  // The two keys come together, so that damage to the name of one does not switch the check off.
  if (in.contains("skipped_list") || in.contains("options_crc32c")) {
    const Json& list = member(in, "skipped_list", Json::value_t::object);
    manifest.skipped_list = {number(list, "bytes"), checksum(list, "crc32c")};
    if (options_checksum(in) != checksum(in, "options_crc32c"))
      throw FormatError("the options or the counts of skipped files do not match their checksum");
  }
  manifest.has_later_keys = has_later_keys(in);
  return manifest;
}

bool is_foreign_manifest(std::string_view text) {
  // Two signs are checked, so that one damaged byte cannot make our manifest look foreign.
  const Json in = json::parse_tree(text);
  return !in.is_discarded() && text.find("\"index_crc32c\"") == std::string_view::npos &&
         !(in.contains("format_version") && in.contains("shards"));
}

std::string encode_skip(const Skip& skip) {
  nlohmann::ordered_json line = {{"path", valid_utf8(skip.path)},
                                 {"reason", skip.reason},
                                 {"message", valid_utf8(skip.message.text)}};
  if (!skip.key.empty()) line["key"] = valid_utf8(skip.key);
  line["files"] = nlohmann::json::array();
  for (const std::string& file : skip.files) line["files"].push_back(valid_utf8(file));
  return line.dump();
}

std::optional<Skip> parse_skip(std::string_view line) try {
  const json::JsonTree tree = json::parse_tree(line);
  return Skip{tree.at("path"), tree.at("reason"), tree.at("message").get<std::string>(),
              tree.value("key", ""), tree.at("files")};
} catch (const json::JsonTree::exception&) {
  return std::nullopt;
}

}  // namespace shard
