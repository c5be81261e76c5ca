// Whether what lies in the output was made from the sources and options that are given now.
#pragma once

#include "dataset/work.h"
#include "pack/errand.h"

namespace shard {

/// What an earlier run has left: a plan, else a finished dataset, else nothing. Where that does not
/// match this run, the calls throw Error; or with --overwrite, and in an edit, they forget it, and
/// clear the work.
class Earlier {
 public:
  /// Compares the options, which needs no scan. Without --resume there is nothing to compare.
  Earlier(const PackContext& context, const Errand& errand, const Work& work);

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
  const Errand& errand_;
  const Work& work_;
  std::optional<Plan> plan_;
  std::optional<Manifest> finished_;
};

}  // namespace shard
