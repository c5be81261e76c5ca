// ShardLister: turns shards of any format into planned samples, which can be read by offset.
#pragma once

#include <atomic>

#include "formats/common/text.h"
#include "jobs/convert/corpus_rows.h"
#include "reader/scan/shard_scanner.h"
#include "source/archive/spools.h"
#include "source/samples/source_context.h"

namespace shard {

/// Sorts equal keys together. The order decides which repeated key an error names first.
inline std::uint64_t key_order(std::string_view key, std::uint64_t seed = 0) {
  return __builtin_bswap64(hash64(key, seed));
}

/// A source for each shard, in their order.
Sources sources_of(const ShardSet& set);

/// An uncompressed shard with an index is not read here: its checksums are compared as its samples
/// are written. Any other shard is verified here and, if compressed, unpacked into a spool.
class ShardLister {
 public:
  struct Options {
    std::uint64_t max_expansion = ArchiveOptions().max_expansion;
    /// Damage is listed in the context's skips and findings, instead of throwing Error.
    bool salvages = false;
    /// Whether a member's bytes are put in its `content` for the sink to look at, if the shard is
    /// scanned. Its range stays, and the sink must clear `content` unless is_generated().
    std::function<bool(std::string_view)> shows_field;
    /// Whether a given shard must be scanned although it has an index.
    std::function<bool(std::size_t)> must_scan;
    /// Called after a given shard's last sample, on the thread that listed the shard.
    std::function<void(std::size_t)> on_shard_end;
    TableOptions tables;             ///< How the tables of a corpus are read.
    std::uint32_t first_source = 0;  ///< Where sources_of(set) begin among the context's sources.
  };

  /// Gets a shard's number, a sample's offset in it, and the sample, on several threads at once.
  using ListedSampleSink = std::function<void(std::size_t, std::uint64_t, PlannedSample&)>;

  /// The context's sources must end with sources_of(set). `context` and `set` must outlive the
  /// lister.
  ShardLister(const SourceContext& context, EngineSelector& engines, const ShardSet& set,
              Options options);

  /// Throws Error.
  void list(std::span<const std::size_t> numbers, const ListedSampleSink& visit);
  /// The number of samples that were listed as skipped, and so never reached the sink.
  [[nodiscard]] std::uint64_t skipped() const { return skipped_; }

 private:
  class ShardListing;

  const SourceContext& context_;
  const ShardSet& set_;
  Options options_;
  ScanSettings settings_;
  archive::Spools spools_;
  std::optional<CorpusRows> corpus_;
  row::Survey columns_;
  std::atomic<std::uint64_t> skipped_ = 0;
};

/// Lists a sample that repair cannot save.
void list_as_lost(const SourceContext& context, const ShardFile& shard,
                  const ScannedSample& sample);

/// Adds the inputs' findings to the context's, as warnings. Unless `salvages`, an error throws.
void forward_findings(const FindingLog& found, bool salvages, const SourceContext& context);

}  // namespace shard
