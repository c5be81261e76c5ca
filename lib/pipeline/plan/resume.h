// ResumeState: checks that an earlier run's output was made from the same sources and options.
#pragma once

#include "base/message.h"
#include "pipeline/plan/plan.h"

namespace shard {

/// An earlier run has left a plan, a finished dataset, or nothing. At a mismatch the calls throw
/// Error; with --overwrite or a base dataset, they clear the staging folder instead.
class ResumeState {
 public:
  /// Compares the options, which needs no scan. Without --resume there is nothing to compare.
  ResumeState(const PipelineContext& context, const WriteJob& write_job, const StagingDir& staging);

  /// May read the sources, and add a warning to the plan's findings.
  void compare(Plan& plan);

  /// After compare(), at most one of these two has a value.
  [[nodiscard]] const std::optional<Plan>& plan() const { return plan_; }
  [[nodiscard]] const std::optional<Manifest>& finished() const { return finished_; }

 private:
  /// Calls `step`, which throws Error at a mismatch.
  void unless_overwriting(const std::function<void()>& step);
  void load();
  void require_same(const OptionMap& options) const;
  void require_same_samples(const Plan& earlier, const Plan& plan) const;
  void require_same_contents(const Plan& earlier, const Plan& plan) const;
  void require_current(const Manifest& finished, Plan& plan) const;
  void require_older_sources(const Plan& plan) const;
  [[noreturn]] void refuse(const Location& where, const Message& change) const;

  const PipelineContext& context_;
  const WriteJob& write_job_;
  const StagingDir& staging_;
  std::optional<Plan> plan_;
  std::optional<Manifest> finished_;
};

/// Whether the last addition to this dataset put the same contents into the same splits as `plan`
/// would. It reads the sources if their names and sizes match. Throws Error.
bool is_last_addition(const PipelineContext& context, const Plan& plan, const Manifest& dataset,
                      FindingLog& findings);

}  // namespace shard
