// CompatibilityCheck: warns, while tars are written, of what other libraries would misread.
#pragma once

#include "compat/reader_rules.h"
#include "pipeline/plan/plan.h"
#include "source/samples/member_reader.h"
#include "writer/shard_writer.h"

namespace shard {

/// Warns of shard names that other libraries would misread. `kept` are the shards that stay in
/// the folder beside the planned ones.
void check_shard_names(const Plan& plan, const ForeignFiles& foreign, FindingLog& findings,
                       std::span<const ShardEntry> kept = {});

/// The readers' rules, primed with the samples from which Hugging Face infers its columns.
struct CompatibilityRules {
  /// Reads those samples. Throws Error.
  CompatibilityRules(const PipelineContext& context, const Plan& plan, const ReadMethod& method);

  const PlannedShard& shard;  ///< The shard that holds those samples.
  FindingLog found;
  compat::ReaderRules rules;
};

/// Applies the rules to the samples of one shard.
class CompatibilityCheck {
 public:
  /// Parsing all JSON would slow packing, so only each shard's first samples have theirs parsed.
  static constexpr std::uint64_t parsed_samples = 200;

  CompatibilityCheck(const CompatibilityRules& primed, const PlannedShard& shard);

  /// The sample's payloads must be in memory.
  void check(const SampleData& sample);
  void report(FindingLog& log) const;

 private:
  FindingLog found_;
  compat::ReaderRules rules_;
  std::uint64_t seen_ = 0;
  std::vector<compat::MemberView> members_;
};

}  // namespace shard
