// SampleFilter: applies convert's --where and --keys to the samples of the input shards.
#pragma once

#include <shard/convert.h>

#include "jobs/convert/key_list.h"
#include "query/query.h"
#include "source/samples/source_context.h"

namespace shard {

/// Each shard may be filtered by a thread of its own. Every call may throw Error.
class SampleFilter {
 public:
  /// `context` and `set` must outlive the filter.
  SampleFilter(const SourceContext& context, const ConvertOptions& options, const ShardSet& set);
  SampleFilter(const SampleFilter&) = delete;
  SampleFilter& operator=(const SampleFilter&) = delete;
  ~SampleFilter();

  /// Whether keeps() may need this field's bytes, which a scan can give it in `content`.
  [[nodiscard]] bool reads(std::string_view field) const {
    return query_ && query_->may_read(field);
  }
  /// Lists the sample as skipped if it returns false. Call it in the shard's order.
  bool keeps(std::size_t shard, const PlannedSample& sample);
  void end_shard(std::size_t shard);
  /// After all shards. Throws if no sample was kept.
  void finish() const;

 private:
  class InputView;

  void claim_exact_names();
  bool is_listed(const PlannedSample& sample);

  const SourceContext& context_;
  const ShardSet& set_;
  KeyList list_;
  std::optional<Query> query_;
  std::vector<std::unique_ptr<InputView>> views_;  ///< By shard, while it is being listed.
  std::mutex mutex_;
  std::set<std::string> fields_;  ///< Of the samples that the query has seen.
  std::atomic<bool> has_listed_ = false;
  std::atomic<bool> has_kept_ = false;
};

}  // namespace shard
