#include "verify/shard_verifier.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/words.h"
#include "formats/tar/header.h"

namespace shard {

void require_uncompressed(const ShardFile& shard, Bytes start) {
  using Signature = std::pair<std::string_view, std::string_view>;
  constexpr auto signatures = std::to_array<Signature>({{"\x1f\x8b", "gzip"},
                                                        {"\x28\xb5\x2f\xfd", "zstd"},
                                                        {"\xfd\x37zXZ", "xz"},
                                                        {"BZh", "bzip2"}});
  if (shard.recorded != nullptr) return;
  if (start.size() >= tar::block_bytes && tar::parse_header(start.first(tar::block_bytes))) return;
  for (const auto& [magic, program] : signatures) {
    if (!as_text(start).starts_with(magic)) continue;
    throw Error(ErrorKind::usage, shard.at(),
                fmt::format("it is compressed, and only plain tars can be read; decompress it "
                            "with {} -dk",
                            program));
  }
}

ShardVerifier::ShardVerifier(const ShardFile& shard, FindingLog& findings, const Consumer& consumer)
    : shard_(shard), findings_(findings) {
  if (shard.recorded != nullptr) load_own_index();
  walk_ = make_walk(shard, index(), symptoms_, consumer);
}

void ShardVerifier::load_own_index() {
  try {
    index_ = load_index(shard_.index_folder(), *shard_.recorded);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::data) throw;
    findings_.add(as_finding(error, "stale_index"));
  }
}

void ShardVerifier::feed(Bytes bytes) {
  if (!std::exchange(started_, true)) require_uncompressed(shard_, bytes);
  walk_->feed(bytes);
}

bool ShardVerifier::is_in_doubt() const {
  const ShardEntry* recorded = shard_.recorded;
  return walk_->saw_fault() ||
         (recorded != nullptr && (!index_ || recorded->bytes != shard_.bytes)) ||
         symptoms_.findings().count(Severity::error) > 0;
}

SampleCounts ShardVerifier::finish() {
  const WalkResult walked = walk_->finish();
  if (shard_.recorded != nullptr) return compare_with_record(walked, *shard_.recorded);
  findings_.add(symptoms_.findings());
  return {walked.intact, walked.damaged};
}

SampleCounts ShardVerifier::compare_with_record(const WalkResult& walked,
                                                const ShardEntry& recorded) {
  const auto is_this_file = [&](const ShardEntry& entry) {
    return entry.crc == walked.crc && entry.bytes == walked.bytes;
  };
  const std::uint64_t seen = walked.intact + walked.damaged;
  const std::uint64_t lost = recorded.samples - std::min(recorded.samples, seen);
  const SampleCounts none_proven{.damaged = seen, .lost = lost};
  const bool matches = is_this_file(recorded);

  if (const auto other = matches ? shard_.manifest->shards.end()
                                 : std::ranges::find_if(shard_.manifest->shards, is_this_file);
      other != shard_.manifest->shards.end()) {
    findings_.add(Severity::error, "swapped_shard", shard_.at(0),
                  fmt::format("it holds what the manifest records for {}; give each shard its own "
                              "name back, or restore this one from a copy",
                              other->name));
    return none_proven;
  }

  Findings symptoms = symptoms_.findings();
  const bool explained = symptoms.count(Severity::error) > 0;
  findings_.add(std::move(symptoms));
  if (!explained && !matches) {
    findings_.add(Severity::error, "checksum_mismatch", shard_.at(),
                  "the shard does not match the manifest's checksum, and no index tells where; "
                  "restore it from a copy");
  } else if (!explained && seen != recorded.samples) {
    findings_.add(Severity::error, "count_mismatch", shard_.at(),
                  fmt::format("it holds {}, but the manifest records {}; restore the manifest",
                              counted(seen, "sample"), grouped(recorded.samples)));
  }
  if (matches || (index_ && explained)) return {walked.intact, walked.damaged, lost};
  return none_proven;
}

}  // namespace shard
