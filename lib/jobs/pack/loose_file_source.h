// LooseFileSource: the SampleSource of pack and add, which makes samples of files and archives.
#pragma once

#include "io/sort/sorter.h"
#include "pipeline/sample_source.h"
#include "source/samples/folder_labeler.h"
#include "source/samples/layout_advisor.h"

namespace shard {

/// The constructor does the scanning and grouping. Throws Error.
class LooseFileSource final : public SampleSource {
 public:
  /// `known_classes` keep their numbers, and new classes are appended.
  LooseFileSource(const PlanContext& context, const PackOptions& options,
                  const std::vector<std::string>& known_classes = {});

  SourceDescription describe() override;
  void drain(const std::function<void(const PlannedSample&)>& visit) override;

  /// The splits that have samples, in the order in which drain() visits them.
  [[nodiscard]] std::vector<SplitSize> splits() const;
  [[nodiscard]] const std::vector<std::string>& classes() const { return class_names_; }
  /// Samples, skipped or not.
  [[nodiscard]] std::uint64_t found() const { return found_; }

 private:
  struct SplitCounts {
    SplitSize with_media;
    SplitSize without_media;
  };

  void collect();
  void make_candidate(FileGroup& group, Candidate& candidate);
  [[nodiscard]] std::optional<Skip> missing_fields(const Candidate& candidate) const;
  bool is_complete(const Candidate& candidate);
  void accept(const Candidate& candidate);
  void warn_of_layout();
  void check_totals() const;
  void add_label(PlannedSample& sample, std::uint32_t label) const;
  [[nodiscard]] bool needs_media() const { return 2 * with_media_ > accepted_; }

  const PlanContext& context_;
  const PackOptions& options_;
  ClassList classes_;
  FolderLabeler labeler_;
  LayoutAdvisor advisor_;
  Sorter ordered_;
  std::vector<std::string> required_;
  std::vector<SplitCounts> split_counts_;
  std::vector<std::string> class_names_;
  std::vector<Suggestion> suggestions_;
  std::uint64_t found_ = 0;
  std::uint64_t accepted_ = 0;
  std::uint64_t with_media_ = 0;
  std::string record_;
};

}  // namespace shard
