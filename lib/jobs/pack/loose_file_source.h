// LooseFileSource: the SampleSource of pack and add, which makes samples of files and archives.
#pragma once

#include <array>
#include <optional>

#include "io/sort/sorter.h"
#include "pipeline/sample_source.h"
#include "source/samples/folder_labeler.h"
#include "source/samples/layout/class_check.h"
#include "source/samples/layout/layout_advisor.h"
#include "source/samples/named/named_layouts.h"

namespace shard {

class FileRoles;
class SourceListing;
class TableStage;

/// The constructor does the scanning and grouping. Throws Error.
class LooseFileSource final : public SampleSource {
 public:
  /// `typed` are the `options` without defaults or stored values. `base` is the dataset that is
  /// added to. Its classes keep their numbers, unless the options name a list of their own.
  LooseFileSource(const PlanContext& context, const PackOptions& options, const PackOptions& typed,
                  const Manifest& base = {});

  SourceDescription describe() override;
  void drain(const std::function<void(const PlannedSample&)>& visit) override;

  /// The splits that have samples, in the order in which drain() visits them.
  [[nodiscard]] std::vector<SplitSize> splits() const;
  [[nodiscard]] const std::vector<std::string>& classes() const { return class_names_; }
  [[nodiscard]] const ClassList& class_list() const { return classes_; }
  [[nodiscard]] bool has_tables() const { return has_tables_ || has_split_lists_; }
  /// The number of samples, including skipped ones, plus the table rows that match no sample.
  [[nodiscard]] std::uint64_t found() const { return found_; }

 private:
  /// A split's samples, by SampleMedia.
  using SplitCounts = std::array<SplitSize, 4>;

  void collect(const PackOptions& typed, const Manifest& base);
  void group(SourceListing& inputs, const FileRoles& roles, const TableStage& tables,
             const CandidateSink& take);
  void name_classes(std::vector<ClassEntry> entries, const Manifest& base);
  void make_candidate(FileGroup& group, Candidate& candidate);
  [[nodiscard]] std::optional<Skip> missing_fields(const Candidate& candidate) const;
  bool is_complete(const Candidate& candidate);
  void accept(const Candidate& candidate);
  void warn_of_layout(bool is_split_named);
  void warn_of_empty_splits(const Manifest& base) const;
  void warn_of_skipped_recordings() const;
  void check_totals() const;
  void add_label(PlannedSample& sample, std::uint32_t label) const;
  [[nodiscard]] bool lacks_image(SampleMedia media) const {
    return !requires_data_ && census_.skips(media);
  }

  const PlanContext& context_;
  const PackOptions& options_;
  SourceOptions laid_out_;  ///< With the options that a named layout stands for.
  ClassList classes_;
  FolderLabeler labeler_;
  LayoutAdvisor advisor_;
  LayoutRecognizer recognizer_;
  std::optional<ClassCheck> class_check_;
  Sorter ordered_;
  std::vector<std::string> required_;
  bool requires_data_;  ///< --require lists a content field, not only annotations.
  std::vector<SplitCounts> split_counts_;
  std::vector<std::string> class_names_;
  std::vector<Suggestion> suggestions_;
  std::uint64_t found_ = 0;
  bool has_tables_ = false;
  bool has_split_lists_ = false;
  bool has_ambiguous_rows_ = false;
  bool has_class_ids_ = false;
  MediaCensus census_;  ///< Of the samples that were accepted.
  std::string first_recording_;
  std::string record_;
};

}  // namespace shard
