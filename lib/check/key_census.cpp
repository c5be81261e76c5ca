#include "check/key_census.h"

#include <fmt/core.h>

#include <algorithm>

#include "formats/common/text.h"

namespace shard {
namespace {

struct Sighting {
  std::string_view key;
  std::size_t shard = 0;
  std::uint64_t offset = 0;
  std::vector<std::string_view> fields;
};

Sighting parse_sighting(std::string_view record) {
  ByteReader reader(record.substr(sizeof(std::uint64_t)));
  Sighting sighting{.key = reader.get_text()};
  sighting.shard = get_big_endian<std::uint32_t>(reader);
  sighting.offset = get_big_endian<std::uint64_t>(reader);
  while (!reader.empty()) sighting.fields.push_back(reader.get_text());
  return sighting;
}

/// The hash and the key.
std::string_view identity(std::string_view record) {
  const auto key_bytes = load<std::uint32_t>(&record[sizeof(std::uint64_t)]);
  return record.substr(0, sizeof(std::uint64_t) + sizeof key_bytes + key_bytes);
}

}  // namespace

void KeyCensus::Clerk::add(std::size_t shard, const SeenSample& sample) {
  // The hash goes first because keys share long beginnings, which are slow to sort by.
  record_.clear();
  put(record_, hash64(sample.key));
  put_text(record_, sample.key);
  put_big_endian(record_, static_cast<std::uint32_t>(shard));
  put_big_endian(record_, sample.offset);
  for (const SeenMember& member : sample.members) put_text(record_, member.field);
  put_text(records_, record_);
  if (records_.size() >= 16 * page_bytes) flush();
}

void KeyCensus::Clerk::flush() {
  census_.records_.add_all(records_);
  records_.clear();
}

void KeyCensus::report(FindingLog& findings) {
  std::string first_record;
  records_.drain([&](std::string_view record) {
    if (!first_record.starts_with(identity(record))) {
      first_record = record;
      return;
    }
    const Sighting first = parse_sighting(first_record);
    const Sighting again = parse_sighting(record);
    const bool repeats =
        std::ranges::find_first_of(first.fields, again.fields) != first.fields.end();
    const std::string place = to_string(set_.shards[first.shard].at(first.offset));
    findings.add(Severity::error, repeats ? "duplicate_key" : "scattered_sample",
                 set_.shards[again.shard].at(again.offset, again.key),
                 repeats ? fmt::format("the key is also at {}; give each sample its own key", place)
                         : fmt::format("the sample's other members lie apart, at {}, so readers "
                                       "see two partial samples; store them side by side "
                                       "(tar --sort=name)",
                                       place));
  });
}

}  // namespace shard
