// The first half of planning: from source folders to samples in their final order.
#pragma once

#include <functional>

#include "pack/context.h"
#include "pack/folder_roles.h"
#include "pack/planned_sample.h"
#include "source/grouper.h"

namespace shard {

struct SplitSize {
  std::string name;
  std::uint64_t samples = 0;
  std::uint64_t bytes = 0;  ///< As tar members.
};

/// Scans, groups and keys on construction. Throws Error.
class Collection {
 public:
  explicit Collection(const PackContext& context);

  /// Those that have samples, in the order in which drain() brings them.
  [[nodiscard]] std::vector<SplitSize> splits() const;
  [[nodiscard]] const std::vector<std::string>& classes() const { return classes_; }

  /// Visits the samples to be packed, labelled and in order. To be called once.
  void drain(const std::function<void(const PlannedSample&)>& visit);

 private:
  struct Tally {
    SplitSize with_image;
    SplitSize without_image;
  };

  void add(Group& group);
  void add_label(PlannedSample& sample, std::uint32_t label) const;
  [[nodiscard]] bool needs_image() const { return 2 * with_image_ > placed_; }

  const PackContext& context_;
  FolderRoles roles_;
  Sorter ordered_;
  std::vector<Tally> tallies_;
  std::vector<std::string> classes_;
  std::uint64_t found_ = 0;
  std::uint64_t placed_ = 0;
  std::uint64_t with_image_ = 0;
  PlannedSample sample_;
  std::string record_;
};

}  // namespace shard
