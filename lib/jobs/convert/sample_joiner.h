// SampleJoiner: puts samples together again whose members lie apart in a tar, for repair.
#pragma once

#include <set>

#include "io/record_file.h"
#include "reader/locate/locate.h"
#include "source/samples/source_context.h"

namespace shard {

/// A sample of the inputs, with its place in them and the split that it goes to.
struct InputSample {
  std::uint32_t shard = 0;
  std::uint64_t offset = 0;
  std::string split;
  PlannedSample sample;
};
SHARD_RECORD(InputSample, shard, offset, split, sample);

/// Parts with one key and no field in common are one sample. Keeps the samples in a scratch file,
/// since only all of them show which fields a whole one has.
class SampleJoiner {
 public:
  /// The arguments must outlive it.
  SampleJoiner(const SourceContext& context, const ShardSet& set);

  /// Parts must come by key, and then in the order of the inputs. Throws Error if it cannot be told
  /// which of them belong together.
  void add(InputSample part);

  /// Visits the samples in the same order. Lists those as skipped that lost a part to damage, and
  /// returns their number.
  std::uint64_t drain(const std::function<void(InputSample&)>& visit);

 private:
  void store_pending();

  const SourceContext& context_;
  const ShardSet& set_;
  RecordFile samples_;
  std::optional<InputSample> pending_;
  bool is_joined_ = false;    ///< `pending_` has several parts.
  bool is_repeated_ = false;  ///< Its shard had another sample with its key.
  std::uint64_t joined_ = 0;
  std::set<std::uint32_t> scattered_shards_;
  std::vector<std::string> usual_fields_;  ///< Those that all joined samples have.
};

}  // namespace shard
