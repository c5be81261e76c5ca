#include "jobs/check/sampling.h"

#include <fmt/format.h>

#include <algorithm>

#include "formats/common/crc32c.h"
#include "io/engine/engine_selector.h"
#include "jobs/audit/statistics.h"
#include "jobs/check/stored_samples.h"
#include "reader/shard_cursor.h"

namespace shard {
namespace {

[[noreturn]] void refuse_without_index(const ShardFile& shard) {
  throw Error(ErrorKind::usage, shard.at(),
              "--sample reads through an index, and this shard has none; make it with `shardpack "
              "index`, or check all samples");
}

/// Single samples of one shard, with their headers.
class SampleChecker {
 public:
  SampleChecker(const ShardFile& shard, const Index& index, StoredSamples& samples,
                FindingLog& findings)
      : shard_(shard), index_(index), samples_(samples), findings_(findings), cursor_(shard) {}

  /// Returns whether it is sound.
  bool check(std::size_t number) {
    std::vector<ScannedMember> members;
    const ScannedSample sample{.key = index_.key(number), .index = &index_, .number = number};
    std::uint64_t at = index_.start_of(number);
    for (const std::size_t member : index_.members_of(number)) {
      const Extent extent = index_.extent(member);
      const std::optional<std::string_view> made = index_.made(member);
      ScannedMember& seen = members.emplace_back(index_.field(member), extent,
                                                 std::string(made.value_or("")), made.has_value());
      const char* code = compare(at, extent.offset - at, extent.header_crc, "bad_header", nullptr);
      if (code == nullptr) {
        code = compare(extent.offset, extent.size, extent.crc, "checksum_mismatch",
                       !made && samples_.wants(seen) ? &seen.payload : nullptr);
      }
      if (code != nullptr) {
        findings_.add(Severity::error, code, shard_.at(extent.offset, sample.key),
                      fmt::format("its {} member is not as it was packed; restore the shard from a "
                                  "copy",
                                  seen.field));
        return false;
      }
      at = index_.end_of(extent);
    }
    ScannedSample whole = sample;
    whole.members = members;
    samples_.add(whole);
    return true;
  }

  [[nodiscard]] std::uint64_t bytes_read() const { return bytes_read_; }

 private:
  /// The finding's code, or null if those bytes are right.
  const char* compare(std::uint64_t offset, std::uint64_t size, std::uint32_t expected,
                      const char* mismatch, std::string* copy) {
    std::uint32_t crc = 0;
    const std::uint64_t got = cursor_.read(offset, size, [&](std::string_view part) {
      crc = crc32c(as_bytes(part), crc);
      if (copy != nullptr) *copy += part;
    });
    bytes_read_ += got;
    if (got < size) return shard_.type.is_uncompressed() ? "truncated" : "bad_compression";
    return crc == expected ? nullptr : mismatch;
  }

  const ShardFile& shard_;
  const Index& index_;
  StoredSamples& samples_;
  FindingLog& findings_;
  ShardCursor cursor_;
  std::uint64_t bytes_read_ = 0;
};

/// Nothing for a damaged one, whose samples then cannot be vouched for.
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
    const Path index = shard.index_folder() / index_name(shard.recorded->name);
    largest_index_bytes = std::max(largest_index_bytes, file_status(index).stamp.size);
  }
  // The samples of missing shards come last, and are faulty if they are drawn.
  const std::uint64_t population = starts.back() + set.missing_samples;
  const std::vector<std::uint64_t> drawn =
      audit::draw(auditor.config().sample, population, auditor.config().seed);

  job.begin_step("sampling");
  std::atomic<std::uint64_t> sound = 0;
  std::atomic<std::uint64_t> bytes = 0;
  const std::uint64_t lanes =
      std::min<std::uint64_t>({job.threads(), descriptor_allowance() / 4,
                               job.memory_for(memory_share::indexes) / largest_index_bytes});
  job.run_each(std::max<std::size_t>(lanes, 1), set.shards.size(), [&](std::size_t number) {
    const ShardFile& shard = set.shards[number];
    const std::span own(std::ranges::lower_bound(drawn, starts[number]),
                        std::ranges::lower_bound(drawn, starts[number + 1]));
    const std::optional<Index> index = own.empty() ? std::nullopt : index_of(shard, findings);
    if (!index) return;
    StoredSamples samples(auditor, shard, number, false);
    SampleChecker spotter(shard, *index, samples, findings);
    for (const std::uint64_t sample : own) {
      job.checkpoint();
      sound += spotter.check(sample - starts[number]) ? 1 : 0;
    }
    samples.flush();
    bytes += spotter.bytes_read();
    job.advance(own.size(), spotter.bytes_read());
  });
  return {.kind = set.kind,
          .shards = set.shards.size(),
          .samples = drawn.size(),
          .bytes = bytes,
          .audit = {.sample = SampleEstimate{population, drawn.size(), drawn.size() - sound}}};
}

}  // namespace shard
