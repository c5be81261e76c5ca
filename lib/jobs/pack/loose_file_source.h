// The first half of planning: from the sources to samples in their final order.
#pragma once

#include <functional>

#include "io/sort/sorter.h"
#include "pipeline/plan/plan.h"
#include "source/samples/folder_labeler.h"
#include "source/samples/layout_advisor.h"

namespace shard {

/// Scans, groups, joins and keys on construction. Throws Error.
class LooseFileSource final : public SampleSource {
 public:
  /// With `known_classes`, those keep their numbers and others are appended.
  explicit LooseFileSource(const PlanContext& context,
                           const std::vector<std::string>& known_classes = {});

  void describe(Plan& plan) override;

  /// Those that have samples, in the order in which drain() brings them.
  [[nodiscard]] std::vector<SplitSize> splits() const;
  [[nodiscard]] const std::vector<std::string>& classes() const { return class_names_; }

  /// Samples, skipped or not.
  [[nodiscard]] std::uint64_t found() const { return found_; }

  void drain(const std::function<void(const PlannedSample&)>& visit) override;

 private:
  struct SplitCounts {
    SplitSize with_image;
    SplitSize without_image;
  };

  void gather();
  void admit(Group& group, Candidate& candidate);
  [[nodiscard]] std::optional<Skip> lack_of(const Candidate& candidate) const;
  bool qualifies(const Candidate& candidate);
  void file(const Candidate& candidate);
  void judge_layout();
  void judge_totals() const;
  void add_label(PlannedSample& sample, std::uint32_t label) const;
  [[nodiscard]] bool needs_image() const { return 2 * with_image_ > placed_; }

  const PlanContext& context_;
  ClassList classes_;
  FolderLabeler roles_;
  LayoutAdvisor layout_;
  Sorter ordered_;
  std::vector<std::string> required_;
  std::vector<SplitCounts> split_counts_;
  std::vector<std::string> class_names_;
  std::vector<Suggestion> suggestions_;
  std::uint64_t found_ = 0;
  std::uint64_t placed_ = 0;
  std::uint64_t with_image_ = 0;
  std::string record_;
};

}  // namespace shard
