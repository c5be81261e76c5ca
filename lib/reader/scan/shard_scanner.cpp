// Drives a ShardStream into a ShardParser, and compares the outcome with what is on record.
#include "reader/scan/shard_scanner.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/wording.h"
#include "formats/compress/decompressor.h"
#include "reader/row_readers.h"

namespace shard {
namespace {

/// The number of samples that the manifest, another tool or the file itself states, or else 0.
std::uint64_t stated_samples(const ShardFile& shard) try {
  if (shard.recorded != nullptr || !shard.type.has_row_reader()) return shard.stated_samples();
  const std::unique_ptr<ReadableFile> file = shard.open();
  return open_row_reader(shard.type.format, *file, shard.key_stem)->rows();
} catch (const FormatError&) {
  return 0;
}

/// Throws Error if a remote shard is intact when it is read again. It is too late to go on, because
/// the consumer has missed the damaged samples.
void confirm_damage(const Job& job, const ScanSettings& settings, const BlockRing& ring,
                    const ShardFile& shard) {
  FindingLog findings;
  const SampleConsumer nobody;
  ShardScanner scanner(job, settings, ring, shard, findings, nobody);
  while (scanner.step()) {
  }
  if (findings.findings().count(Severity::error) > 0) return;
  throw Error(ErrorKind::io, shard.at(),
              "the shard is intact in the store, but it was damaged on its way here. Check the "
              "network and any proxy, use HTTPS, and run the command again");
}

}  // namespace

ShardScanner::ShardScanner(const Job& job, const ScanSettings& settings, const BlockRing& ring,
                           const ShardFile& shard, FindingLog& findings,
                           const SampleConsumer& consumer, BlockReader::Reclaim reclaim)
    : job_(job),
      shard_(shard),
      findings_(findings),
      consumer_(consumer),
      // Skipping bad frames takes unaligned reads.
      opened_(open_shard(settings, shard, !consumer.on_damaged || shard.type.codec != Codec::zstd)),
      stream_(*settings.engine, ring, shard, *opened_.file, std::move(reclaim),
              consumer.on_damaged != nullptr, job.memory_bytes()) {
  // The index loads while the first blocks are in flight.
  try {
    if (shard.recorded != nullptr) index_ = load_index(shard.index_folder(), *shard.recorded);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::data) throw;
    findings.add(as_finding(error, "stale_index"));
  }
  const bool can_fetch_again = is_url(shard.path) && shard.type.is_uncompressed();
  parser_ = make_parser({shard, parser_findings_, consumer, job.memory_bytes(),
                         can_fetch_again ? opened_.file.get() : nullptr},
                        index());
  if (shard.external_count && !shard.external_count->hashes.empty()) start_hash();
}

void ShardScanner::start_hash() {
  const ExternalCount& stated = shard_.external_count.value();
  hasher_ = mds::ShardHasher::for_any_of(stated.hashes);
  if (hasher_) return;
  findings_.add(
      Severity::warning, "unverified_hash", shard_.at(),
      fmt::format("the shard's {} hash in {} was not checked, because that algorithm is not "
                  "supported. MosaicML's reader can check the hash with validate_hash",
                  stated.hashes.begin()->first, stated.file));
}

std::optional<RingBlock> ShardScanner::step(const BlockHook& after_read) {
  job_.checkpoint();
  const std::optional<RingBlock> block = stream_.next();
  if (after_read) after_read(block);
  if (block) {
    if (consumer_.on_bytes) consumer_.on_bytes(block->bytes);
    if (hasher_) hasher_->add(block->bytes);
    parser_->feed(block->bytes);
  } else {
    const ParseResult parsed = parser_->finish();
    result_ = {count_samples(parsed, stream_.end()), parsed, stream_.end()};
  }
  return block;
}

bool ShardScanner::is_in_doubt() const {
  const ShardEntry* recorded = shard_.recorded;
  // A decompressor reports damage only at the end of its stream.
  return parser_->saw_fault() || (!index_ && shard_.type.codec != Codec::none) ||
         (recorded != nullptr && (!index_ || recorded->bytes != shard_.bytes)) ||
         parser_findings_.findings().count(Severity::error) > 0;
}

SampleCounts ShardScanner::count_samples(const ParseResult& parsed, const StreamEnd& end) {
  const std::uint64_t seen = parsed.intact + parsed.damaged;
  if (end.trailing_bytes > 0 && shard_.recorded == nullptr) {
    findings_.add(Severity::warning, "trailing_bytes", shard_.at(),
                  trailing_bytes_message(end.trailing_bytes, name_of(shard_.type.codec)));
  }
  if (!end.failure.empty()) {
    const bool has_rows = shard_.type.has_row_reader();
    const char* code = end.is_cut ? "truncated" : has_rows ? "bad_record" : "bad_compression";
    const char* hint =
        has_rows ? ". Write the shard again, or restore it" : ". Restore the shard from a copy";
    findings_.add(Severity::error, end.code != nullptr ? end.code : code, shard_.at(),
                  end.failure + hint);
    // A RowReader passes on only whole rows, so their faults do not follow from this failure.
    if (end.code != nullptr) findings_.add(parser_findings_.findings());
    // Without an index no sample is verified, and parser errors only follow from this failure.
    const std::uint64_t lost = index_ ? 0 : std::max(stated_samples(shard_), seen) - seen;
    if (!index_ && !end.is_cut) return {.damaged = seen, .lost = lost};
    if (!index_) return {parsed.intact, parsed.damaged, lost};
  }
  if (shard_.recorded != nullptr) return compare_with_manifest(parsed, end);
  findings_.add(parser_findings_.findings());
  return compare_with_external_count(parsed);
}

SampleCounts ShardScanner::compare_with_external_count(const ParseResult& parsed) {
  if (!shard_.external_count) return {parsed.intact, parsed.damaged};
  const ExternalCount& stated = *shard_.external_count;
  const std::uint64_t seen = parsed.intact + parsed.damaged;
  const std::uint64_t lost = stated.samples - std::min(stated.samples, seen);
  const bool explained = parser_findings_.findings().count(Severity::error) > 0;
  if (hasher_ && !explained && hasher_->finish() != stated.hashes.at(hasher_->algorithm)) {
    findings_.add(Severity::error, "checksum_mismatch", shard_.at(),
                  fmt::format("the shard does not match its {} hash in {}. The hash does not show "
                              "which samples are damaged. Restore the shard from a copy",
                              hasher_->algorithm, stated.file));
    return {.damaged = seen, .lost = lost};
  }
  if (seen != stated.samples && !explained) {
    findings_.add(
        Severity::error, "count_mismatch", shard_.at(),
        fmt::format(
            "the shard contains {}, but {} says {}. Restore whichever of the two files has changed",
            counted(seen, "sample"), stated.file, with_commas(stated.samples)));
  }
  return {parsed.intact, parsed.damaged, lost};
}

SampleCounts ShardScanner::compare_with_manifest(const ParseResult& parsed, const StreamEnd& end) {
  const ShardEntry& recorded = *shard_.recorded;
  const auto is_this_file = [&](const ShardEntry& entry) {
    return entry.uncompressed_crc == parsed.crc && entry.uncompressed_bytes == parsed.bytes;
  };
  const std::uint64_t seen = parsed.intact + parsed.damaged;
  const std::uint64_t lost = recorded.samples - std::min(recorded.samples, seen);
  const SampleCounts none_verified{.damaged = seen, .lost = lost};
  const bool matches = is_this_file(recorded);

  const std::vector<ShardEntry>& all = shard_.manifest->shards;
  if (const auto other = matches ? all.end() : std::ranges::find_if(all, is_this_file);
      other != all.end()) {
    findings_.add(
        Severity::error, "swapped_shard", shard_.at(0),
        fmt::format(
            "this file has the content that the manifest lists for {}. If the shards were renamed, "
            "give them their original names. Otherwise restore this shard from a copy",
            other->name));
    return none_verified;
  }

  const bool explained = parser_findings_.findings().count(Severity::error) > 0;
  findings_.add(parser_findings_.findings());
  if (!explained && !matches) {
    findings_.add(Severity::error, "checksum_mismatch", shard_.at(),
                  "the shard does not match its checksum in the manifest, and there is no index to "
                  "show which samples are damaged. Restore the shard from a copy");
  } else if (!explained && seen != recorded.samples) {
    findings_.add(
        Severity::error, "count_mismatch", shard_.at(),
        fmt::format("the shard contains {}, but the manifest says {}. Restore the manifest",
                    counted(seen, "sample"), with_commas(recorded.samples)));
  }
  const bool stored_bytes_match =
      shard_.type.is_uncompressed() ||
      (end.stored_crc == recorded.crc && end.stored_bytes == recorded.bytes);
  if (matches && !stored_bytes_match && end.failure.empty()) {
    findings_.add(Severity::error, "checksum_mismatch", shard_.at(),
                  "the samples are intact, but the file that contains them does not match its "
                  "checksum in the manifest. Restore the shard from a copy");
  }
  if (matches || (index_ && explained)) return {parsed.intact, parsed.damaged, lost};
  return none_verified;
}

ScanResult scan_shard(Job& job, const ScanSettings& settings, const BlockRing& ring,
                      const ShardFile& shard, FindingLog& findings,
                      const SampleConsumer& consumer) {
  FindingLog own;
  const bool is_remote = is_url(shard.path);
  ShardScanner scanner(job, settings, ring, shard, is_remote ? own : findings, consumer);
  while (const auto block = scanner.step()) job.advance(0, block->stored_bytes);
  job.advance(scanner.result().counts.intact, 0);
  const bool has_fetched_again = scanner.index() != nullptr && shard.type.is_uncompressed();
  if (own.findings().count(Severity::error) > 0 && !has_fetched_again)
    confirm_damage(job, settings, ring, shard);
  findings.add(own.findings());
  return scanner.result();
}

std::uint64_t scan_shard_until(const Job& job, const ScanSettings& settings, const ShardFile& shard,
                               const SampleConsumer& consumer,
                               const std::function<bool(std::uint64_t)>& is_enough) {
  const BlockRing ring(1, ScanSettings().block_bytes);
  FindingLog ignored;
  ShardScanner scanner(job, settings, ring, shard, ignored, consumer);
  std::uint64_t stored_bytes = 0;
  for (std::uint64_t bytes = 0; !is_enough(bytes);) {
    const auto block = scanner.step();
    if (!block) break;
    bytes += block->bytes.size();
    stored_bytes += block->stored_bytes;
  }
  return stored_bytes;
}

}  // namespace shard
