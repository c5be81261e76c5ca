// Whether what lies in the output was made from the sources and options that are given now.
#pragma once

#include "pipeline/write_job.h"
#include "writer/staging/staging_dir.h"

namespace shard {

/// What an earlier run has left: a plan, else a finished dataset, else nothing. Where that does not
/// match this run, the calls throw Error; or with --overwrite, and in an edit, they forget it, and
/// clear the work.
class ResumeState {
 public:
  /// Compares the options, which needs no scan. Without --resume there is nothing to compare.
  ResumeState(const PackContext& context, const WriteJob& write_job, const StagingDir& work);

  void compare(const Plan& plan);

  /// After compare(), at most one of these is there.
  [[nodiscard]] const std::optional<Plan>& plan() const { return plan_; }
  [[nodiscard]] const std::optional<Manifest>& finished() const { return finished_; }

 private:
  /// Calls `step`, which throws Error at a mismatch.
  void unless_overwriting(const std::function<void()>& step);
  void load();
  void require_same(const OptionMap& options) const;
  void require_same_samples(const Plan& earlier, const Plan& plan) const;
  void require_current(const Manifest& finished, const Plan& plan) const;
  [[noreturn]] void refuse(const Location& where, std::string_view change) const;

  const PackContext& context_;
  const WriteJob& write_job_;
  const StagingDir& work_;
  std::optional<Plan> plan_;
  std::optional<Manifest> finished_;
};

}  // namespace shard
