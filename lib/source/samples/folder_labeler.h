#pragma once

#include <shard/pack.h>

#include "base/finding_log.h"
#include "formats/manifest/skipped.h"
#include "source/samples/candidate.h"
#include "source/samples/class_list.h"

namespace shard {

/// Whether --val holds a sample out, at that share.
bool is_drawn(double share, std::string_view stem);

/// Tells splits and classes from the first folders of a path, and holds samples out for --val.
class FolderLabeler {
 public:
  static constexpr std::size_t max_splits = 255;

  /// The arguments must outlive it.
  FolderLabeler(const PackOptions& options, ClassList& classes);

  /// A class counts even if it is empty, so that splits packed apart number their classes alike.
  void add_folder(std::string_view path);
  /// Sets the split and the class, or tells why it cannot. Throws Error for a folder that cannot
  /// name a split.
  std::optional<Skip> place(Candidate& candidate);

  /// Throws Error if the class folders look like splits.
  void judge_classes(const std::vector<std::string>& names, FindingLog& findings) const;

  /// A candidate's split is a position in this.
  [[nodiscard]] const std::vector<std::string>& splits() const { return splits_; }

 private:
  std::uint8_t split_number(std::string_view name);
  [[nodiscard]] std::string_view hold_out(std::string_view split, std::string_view stem) const;

  const PackOptions& options_;
  ClassList& classes_;
  std::vector<std::string> splits_;
};

}  // namespace shard
