#pragma once

#include "dataset/shard_writer.h"
#include "pack/member_reader.h"
#include "pack/plan.h"
#include "readers/rules.h"

namespace shard {

/// Warns of what readers will mind in the names of the planned shards.
void judge_shard_names(const PackContext& context, const Plan& plan);

/// Applies the readers' rules to samples as they are written, and makes warnings of what they find.
/// Thread-safe.
class ReaderWatch {
 public:
  /// Parsing all JSON would slow packing, so only each shard's first samples have theirs parsed.
  static constexpr std::uint64_t parsed_samples = 200;

  /// Reads the samples from which Hugging Face will take its columns. Throws Error.
  ReaderWatch(const PackContext& context, const Plan& plan, const ReadMethod& method);

  /// `number` is the sample's place in its shard. Its payloads must be in memory.
  void look_at(const SampleData& sample, std::uint64_t number);
  void finish();

 private:
  const PackContext& context_;
  FindingLog found_;
  readers::Rules rules_;
};

}  // namespace shard
