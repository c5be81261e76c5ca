#include "jobs/check/duplicate_keys.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/format.h"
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

/// A damaged one is for the shard's own part to report.
std::optional<Index> sound_index(const ShardFile& shard) {
  return shard.recorded != nullptr ? load_index_if_sound(shard.index_folder(), *shard.recorded)
                                   : std::nullopt;
}

}  // namespace

void DuplicateKeyFinder::KeyBuffer::begin(std::size_t shard, std::string_view key,
                                          std::uint64_t offset) {
  // The hash goes first because keys share long beginnings, which are slow to sort by.
  record_.clear();
  put(record_, hash64(key));
  put_text(record_, key);
  put_big_endian(record_, static_cast<std::uint32_t>(shard));
  put_big_endian(record_, offset);
}

void DuplicateKeyFinder::KeyBuffer::end() {
  put_text(records_, record_);
  if (records_.size() >= 16 * page_bytes) flush();
}

void DuplicateKeyFinder::KeyBuffer::add(std::size_t shard, const ScannedSample& sample) {
  begin(shard, sample.key, sample.offset);
  for (const ScannedMember& member : sample.members) put_text(record_, member.field);
  end();
}

void DuplicateKeyFinder::KeyBuffer::add_share(std::size_t shard, const Index& index, Part part) {
  for (std::size_t sample = 0; sample < index.samples(); ++sample) {
    if (!part.takes(hash64(index.key(sample)))) continue;
    begin(shard, index.key(sample), index.start_of(sample));
    for (const std::size_t member : index.members_of(sample))
      put_text(record_, index.field(member));
    end();
  }
}

void DuplicateKeyFinder::KeyBuffer::flush() {
  census_.records_.add_all(records_);
  records_.clear();
}

const ShardFile& DuplicateKeyFinder::shard(std::size_t number) const {
  const std::size_t own = set_.shards.size();
  return number < own ? set_.shards[number] : set_.others[number - own];
}

void DuplicateKeyFinder::add_other_parts(std::size_t lanes, Part part, FindingLog& findings) {
  std::atomic<std::uint64_t> unindexed = 0;
  job_.run_each(lanes, set_.others.size(), [&](std::size_t i) {
    const std::optional<Index> index = sound_index(set_.others[i]);
    if (!index) {
      ++unindexed;
      return;
    }
    KeyBuffer clerk(*this);
    clerk.add_share(set_.shards.size() + i, *index, part);
    clerk.flush();
  });
  if (unindexed == 0) return;
  findings.add(Severity::warning, "keys_unproven", {},
               fmt::format("for want of an index, the keys in {} of other parts were not compared "
                           "with this part's; check without --part to find every repeated key",
                           counted(unindexed, "shard")));
}

void DuplicateKeyFinder::report(FindingLog& findings) {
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
    const std::string place = to_string(shard(first.shard).at(first.offset));
    findings.add(Severity::error, repeats ? "duplicate_key" : "scattered_sample",
                 shard(again.shard).at(again.offset, again.key),
                 repeats ? fmt::format("the key is also at {}; give each sample its own key", place)
                         : fmt::format("the sample's other members lie apart, at {}, so readers "
                                       "see two partial samples; store them side by side "
                                       "(tar --sort=name)",
                                       place));
  });
}

}  // namespace shard
