// MergedClasses: one list of classes for inputs that each have their own.
#pragma once

#include "reader/locate/locate.h"
#include "source/samples/planned_sample.h"

namespace shard {

/// The first input's classes, followed by the new ones of the others.
class MergedClasses {
 public:
  /// Throws Error.
  MergedClasses(const ShardSet& set, FindingLog& findings);

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  /// Whether the labels of this shard must be renumbered.
  [[nodiscard]] bool renumbers(std::size_t shard) const {
    return !numbers_[list_of_[shard]].empty();
  }
  /// The sample must carry its label as content. Throws Error for a label that its own list lacks.
  void renumber(const ShardFile& file, std::size_t shard, PlannedSample& sample) const;

 private:
  std::vector<std::uint32_t> merge(const std::vector<std::string>& classes);

  std::vector<std::string> names_;
  std::map<std::string, std::uint32_t> by_name_;
  std::vector<std::size_t> list_of_;
  /// For each list, its classes' new numbers. Empty if they are unchanged.
  std::vector<std::vector<std::uint32_t>> numbers_;
};

}  // namespace shard
