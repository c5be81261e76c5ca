// LayoutAdvisor: warns about layouts that pack would misread, and suggests options.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "source/samples/layout/container_files.h"
#include "source/samples/layout/label_files.h"
#include "source/samples/layout/pairing_advice.h"
#include "source/samples/layout/source_overlap.h"
#include "source/samples/layout/split_check.h"

namespace shard {

/// Its memory is bounded. The suggestions, taken together, give a correct dataset. If one job
/// cannot do that, there are only warnings.
class LayoutAdvisor {
 public:
  /// `context` must outlive the advisor.
  explicit LayoutAdvisor(const SourceContext& context)
      : sources_(context.sources),
        containers_(sources_),
        label_files_(context),
        splits_(sources_) {}

  /// Every sample, in order of name.
  void add(const FileGroup& group);
  /// The samples that the options and tables have left, in any order.
  void add_packed(const Candidate& candidate, SampleMedia media) { splits_.add(candidate, media); }

  /// Adds the warnings, and returns the suggestions. Call it once.
  std::vector<Suggestion> finish(const LayoutOptions& given, FindingLog& findings);

 private:
  /// Where the splits or classes begin, and the sources that would begin there.
  struct DatasetRoot {
    Subfolder folder;
    std::optional<Suggestion> sources{};
  };

  [[nodiscard]] std::optional<DatasetRoot> root_of_trees() const;
  [[nodiscard]] std::optional<DatasetRoot> find_root(const LayoutOptions& given) const;
  [[nodiscard]] bool has_split_folders(const Subfolder& root) const;
  [[nodiscard]] std::vector<std::string> class_folders(const std::vector<Subfolder>& splits) const;
  [[nodiscard]] bool fits_one_job(const DatasetRoot& root, const LayoutOptions& given) const;
  [[nodiscard]] std::vector<std::string> likely_classes(const Subfolder& root, bool by_folder,
                                                        bool has_tables,
                                                        const LayoutOptions& given) const;
  [[nodiscard]] std::vector<Suggestion> suggest(const LayoutOptions& given) const;
  void warn_of_variants(const LayoutOptions& given, FindingLog& findings) const;

  const Sources& sources_;
  FolderTree folders_;
  PairingAdvice pairing_{sources_, folders_};
  SuffixCounter suffixes_;
  NameVariants media_variants_;
  NameVariants other_variants_;
  SourceOverlap source_overlap_{sources_};
  ContainerFiles containers_;
  LabelFiles label_files_;
  SplitCheck splits_;
  bool has_cls_files_ = false;
  std::vector<ParallelTrees> trees_;
  std::optional<Subfolder> sample_folder_;
  std::vector<std::string> compounds_;      ///< Such as `seg.png`.
  std::vector<std::string> other_endings_;  ///< Such as `_mask.png`, which --suffix pairs.
};

}  // namespace shard
