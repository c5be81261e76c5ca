#pragma once

#include "reader/scan/shard_parser.h"
#include "reader/scan/shard_stream.h"

namespace shard {

/// Verifies one shard against all that is on record for it: its index, else its manifest entry,
/// else only the rules of its format. The arguments must outlive it.
class ShardVerifier {
 public:
  explicit ShardVerifier(const ParseContext& context);

  /// Takes the blocks of a ShardStream.
  void feed(Bytes bytes);
  SampleCounts finish(const StreamEnd& end);

  /// After finish().
  [[nodiscard]] const ParseResult& walked() const { return walked_; }
  /// Null if the shard has none that can be used.
  [[nodiscard]] const Index* index() const { return index_ ? &*index_ : nullptr; }
  /// The samples that have ended. Without an index, finish() may yet disown them.
  [[nodiscard]] SampleCounts so_far() const { return walk_->so_far(); }
  /// Whether to stop here would hide a fault, or leave those samples unproven.
  [[nodiscard]] bool is_in_doubt() const;

 private:
  void load_own_index();
  SampleCounts compare_with_record(const ParseResult& walked, const StreamEnd& end,
                                   const ShardEntry& recorded);
  std::uint64_t compare_with_statement(const ParseResult& walked, const ExternalCount& stated);

  const ShardFile& shard_;
  FindingLog& findings_;
  const SampleConsumer& consumer_;
  FindingLog symptoms_;  ///< Held back until the whole shard may show their one cause.
  std::optional<Index> index_;
  std::unique_ptr<ShardParser> walk_;
  ParseResult walked_;
};

}  // namespace shard
