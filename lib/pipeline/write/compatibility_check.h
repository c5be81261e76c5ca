#pragma once

#include "compat/reader_rules.h"
#include "pipeline/plan/plan.h"
#include "pipeline/write/member_reader.h"
#include "writer/shard_writer.h"

namespace shard {

/// Warns of what readers will mind in the names of the planned shards.
void judge_shard_names(const PlanContext& context, const Plan& plan);

/// The readers' rules, once they have seen the samples from which Hugging Face takes its columns.
struct CompatibilityRules {
  /// Reads those samples. Throws Error.
  CompatibilityRules(const PackContext& context, const Plan& plan, const ReadMethod& method);

  const PlannedShard& shard;  ///< That has them.
  FindingLog found;
  compat::ReaderRules rules;
};

/// Applies those rules to one shard's samples as they are written, and makes warnings of what they
/// find.
class CompatibilityCheck {
 public:
  /// Parsing all JSON would slow packing, so only each shard's first samples have theirs parsed.
  static constexpr std::uint64_t parsed_samples = 200;

  CompatibilityCheck(const CompatibilityRules& schema, const PlannedShard& shard);

  /// Its payloads must be in memory.
  void look_at(const SampleData& sample);
  void report(FindingLog& findings) const;

 private:
  FindingLog found_;
  compat::ReaderRules rules_;
  std::uint64_t seen_ = 0;
  std::vector<compat::MemberView> members_;
};

}  // namespace shard
