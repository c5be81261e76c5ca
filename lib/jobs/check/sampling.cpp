// Draws samples, and verifies their headers and payloads through the indexes.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/message.h"
#include "io/engine/engine_selector.h"
#include "jobs/audit/statistics.h"
#include "jobs/check/steps.h"
#include "jobs/check/stored_samples.h"
#include "reader/shard_reader.h"

namespace shard {
namespace {

[[noreturn]] void refuse_without_index(const ShardFile& shard) {
  throw make_error(ErrorKind::usage, shard.at(),
                   message("<sample> needs an index, but this shard does not have one. Create the "
                           "index with `shardpack index`, or check all samples"));
}

/// Verifies single samples of one shard.
class SampleVerifier {
 public:
  SampleVerifier(const ShardFile& shard, const Index& index, StoredSamples& samples,
                 FindingLog& findings)
      : shard_(shard), index_(index), samples_(samples), findings_(findings), reader_(shard) {}

  /// Returns whether the sample is intact.
  bool check(std::size_t number) {
    std::vector<ScannedMember> members;

    std::uint64_t at = index_.start_of(number);
    for (const std::size_t member : index_.members_of(number)) {
      ScannedMember& seen = members.emplace_back(indexed_member(index_, member));
      const Extent& extent = seen.extent;
      const char* code = compare({at, extent.offset - at, extent.header_crc}, "bad_header",
                                 [](std::string_view) {});
      if (code == nullptr) {
        const bool keeps = !seen.is_decoded && samples_.wants(seen);
        std::uint64_t offset = 0;
        code = compare(extent, "checksum_mismatch", [&](std::string_view piece) {
          if (keeps) seen.payload += piece;
          samples_.add_piece(seen, std::exchange(offset, offset + piece.size()), piece);
        });
      }
      if (code != nullptr) {
        findings_.add(Severity::error, code, shard_.at(extent.offset, index_.key(number)),
                      fmt::format("this sample's {} file has changed since it was packed. Restore "
                                  "the shard from a copy",
                                  seen.field));
        return false;
      }
      at = index_.end_of(extent);
    }
    samples_.add(indexed_sample(index_, number, members));
    return true;
  }

  [[nodiscard]] std::uint64_t bytes_read() const { return bytes_read_; }

 private:
  /// Returns a finding code, or null if the extent is intact.
  const char* compare(const Extent& extent, const char* mismatch_code,
                      const std::function<void(std::string_view)>& take) {
    const MemberStatus status = reader_.read(extent, [&](std::string_view piece) {
      bytes_read_ += piece.size();
      take(piece);
    });
    if (status == MemberStatus::truncated)
      return shard_.type.is_uncompressed() ? "truncated" : "bad_compression";
    return status == MemberStatus::intact ? nullptr : mismatch_code;
  }

  const ShardFile& shard_;
  const Index& index_;
  StoredSamples& samples_;
  FindingLog& findings_;
  ShardReader reader_;
  std::uint64_t bytes_read_ = 0;
};

/// Returns nothing for a damaged index, so the shard's samples count as faulty.
std::optional<Index> index_of(const ShardFile& shard, FindingLog& findings) try {
  std::optional<Index> index = load_index(shard.index_folder(), *shard.recorded);
  if (!index) refuse_without_index(shard);
  return index;
} catch (const Error& error) {
  if (error.kind() != ErrorKind::data) throw;
  findings.add(as_finding(error, "stale_index"));
  return std::nullopt;
}

}  // namespace

CheckResult check_drawn_samples(Job& job, const ShardSet& set, audit::Auditor& auditor,
                                FindingLog& findings) {
  std::vector<std::uint64_t> starts{0};
  std::uint64_t largest_index_bytes = 1;
  for (const ShardFile& shard : set.shards) {
    if (shard.recorded == nullptr) refuse_without_index(shard);
    starts.push_back(starts.back() + shard.recorded->samples);
    largest_index_bytes = std::max(largest_index_bytes, file_status(shard.index_path()).stamp.size);
  }
  // The samples of missing shards come last, and are faulty if they are drawn.
  const std::uint64_t population = starts.back() + set.missing_samples;
  const std::vector<std::uint64_t> drawn =
      audit::draw(auditor.config().sample, population, auditor.config().seed);

  job.begin_step("sampling");
  std::atomic<std::uint64_t> intact = 0;
  std::atomic<std::uint64_t> bytes = 0;
  const std::uint64_t workers =
      std::min<std::uint64_t>({job.threads(), descriptor_allowance() / 4,
                               job.memory_for(memory_share::indexes) / largest_index_bytes});
  job.run_each(std::max<std::size_t>(workers, 1), set.shards.size(), [&](std::size_t number) {
    const ShardFile& shard = set.shards[number];
    const std::span in_shard(std::ranges::lower_bound(drawn, starts[number]),
                             std::ranges::lower_bound(drawn, starts[number + 1]));
    const std::optional<Index> index = in_shard.empty() ? std::nullopt : index_of(shard, findings);
    if (!index) return;
    StoredSamples samples(auditor, shard, number, false);
    SampleVerifier checker(shard, *index, samples, findings);
    for (const std::uint64_t sample : in_shard) {
      job.checkpoint();
      intact += checker.check(sample - starts[number]) ? 1 : 0;
    }
    samples.flush();
    bytes += checker.bytes_read();
    job.advance(in_shard.size(), checker.bytes_read());
  });
  return {.kind = set.kind,
          .shards = set.shards.size(),
          .samples = drawn.size(),
          .bytes = bytes,
          .audit = {.sample = SampleEstimate{population, drawn.size(), drawn.size() - intact}}};
}

}  // namespace shard
