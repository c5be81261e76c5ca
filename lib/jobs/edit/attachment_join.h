// join_attachments(): matches new files and table rows with the samples of a dataset.
#pragma once

#include <shard/edit.h>

#include "jobs/edit/locked_dataset.h"
#include "source/samples/class_list.h"

namespace shard {

/// The reasons under which attach lists what it has not matched.
inline constexpr const char* unmatched_sample_reason = "unmatched_sample";
inline constexpr const char* unmatched_input_reason = "unmatched_input";

struct AttachInputs {
  const AttachOptions& given;
  const PackOptions& options;  ///< The same, as pack's stages take them.
  const Sources& sources;      ///< Of the files.

  [[nodiscard]] bool concerns(const ShardEntry& shard) const {
    return given.split.empty() || shard.split == given.split;
  }
};

/// New members for the sample at `offset` in the dataset's shard of that number.
struct Attachment {
  std::uint32_t shard = 0;
  std::uint64_t offset = 0;
  std::vector<PlannedMember> members;
  std::optional<std::uint32_t> class_id;  ///< From a table, for the field `cls`.
};

/// The files and the tables each go through a TableJoin, so they match by the rules of pack's
/// tables, and memory does not grow with the dataset. Rows and files without a sample are listed in
/// the context's skips and findings, and their number is returned. `context.sources` are those of
/// `inputs`. Throws Error.
std::uint64_t join_attachments(const PlanContext& context, const AttachInputs& inputs,
                               const LockedDataset& dataset, ClassList& classes,
                               const std::function<void(const Attachment&)>& take);

}  // namespace shard
