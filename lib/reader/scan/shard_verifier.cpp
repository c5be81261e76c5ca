#include "reader/scan/shard_verifier.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/format.h"

namespace shard {

ShardVerifier::ShardVerifier(const ParseContext& context)
    : shard_(context.shard), findings_(context.findings), consumer_(context.consumer) {
  if (shard_.recorded != nullptr) load_own_index();
  walk_ = make_parser({shard_, symptoms_, consumer_, context.memory_bytes}, index());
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
  if (consumer_.see_bytes) consumer_.see_bytes(bytes);
  walk_->feed(bytes);
}

bool ShardVerifier::is_in_doubt() const {
  const ShardEntry* recorded = shard_.recorded;
  // A decompressor tells of damage only at the end of its stream.
  return walk_->saw_fault() || (!index_ && shard_.type.codec != Codec::none) ||
         (recorded != nullptr && (!index_ || recorded->bytes != shard_.bytes)) ||
         symptoms_.findings().count(Severity::error) > 0;
}

SampleCounts ShardVerifier::finish(const StreamEnd& end) {
  walked_ = walk_->finish();
  if (!end.failure.empty()) {
    const bool is_parquet = shard_.type.format == Format::parquet;
    findings_.add(Severity::error,
                  end.is_cut   ? "truncated"
                  : is_parquet ? "bad_record"
                               : "bad_compression",
                  shard_.at(),
                  end.failure + (is_parquet ? "; write the shard anew, or restore it"
                                            : "; restore it from a copy"));
    // Without an index nothing vouches for the samples, and the walk's complaints are only echoes.
    if (!index_) {
      const std::uint64_t seen = walked_.intact + walked_.damaged;
      return end.is_cut ? SampleCounts{walked_.intact, walked_.damaged}
                        : SampleCounts{.damaged = seen};
    }
  }
  if (shard_.recorded != nullptr) return compare_with_record(walked_, end, *shard_.recorded);
  findings_.add(symptoms_.findings());
  return {walked_.intact, walked_.damaged,
          shard_.stated ? compare_with_statement(walked_, *shard_.stated) : 0};
}

/// Returns the number of samples lost.
std::uint64_t ShardVerifier::compare_with_statement(const ParseResult& walked,
                                                    const ExternalCount& stated) {
  const std::uint64_t seen = walked.intact + walked.damaged;
  if (seen != stated.samples && symptoms_.findings().count(Severity::error) == 0) {
    findings_.add(Severity::error, "count_mismatch", shard_.at(),
                  fmt::format("it holds {}, but {} says {}; restore whichever has changed",
                              counted(seen, "sample"), stated.file, grouped(stated.samples)));
  }
  return stated.samples - std::min(stated.samples, seen);
}

SampleCounts ShardVerifier::compare_with_record(const ParseResult& walked, const StreamEnd& end,
                                                const ShardEntry& recorded) {
  const auto is_this_file = [&](const ShardEntry& entry) {
    return entry.uncompressed_crc == walked.crc && entry.uncompressed_bytes == walked.bytes;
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
  const bool is_stored_alike =
      shard_.type.is_uncompressed() ||
      (end.stored_crc == recorded.crc && end.stored_bytes == recorded.bytes);
  if (matches && !is_stored_alike && end.failure.empty()) {
    findings_.add(Severity::error, "checksum_mismatch", shard_.at(),
                  "its samples are whole, but the file around them does not match the manifest's "
                  "checksum; restore it from a copy");
  }
  if (matches || (index_ && explained)) return {walked.intact, walked.damaged, lost};
  return none_proven;
}

}  // namespace shard
