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

  void compare(const Plan& plan);

  /// After compare(), at most one of these two has a value.
  [[nodiscard]] const std::optional<Plan>& plan() const { return plan_; }
  [[nodiscard]] const std::optional<Manifest>& finished() const { return finished_; }

 private:
  /// Calls `step`, which throws Error at a mismatch.
  void unless_overwriting(const std::function<void()>& step);
  void load();
  void require_same(const OptionMap& options) const;
  void require_same_samples(const Plan& earlier, const Plan& plan) const;
  void require_current(const Manifest& finished, const Plan& plan) const;
  [[noreturn]] void refuse(const Location& where, const Message& change) const;

  const PipelineContext& context_;
  const WriteJob& write_job_;
  const StagingDir& staging_;
  std::optional<Plan> plan_;
  std::optional<Manifest> finished_;
};

}  // namespace shard
