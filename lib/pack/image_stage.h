#pragma once

#include <list>

#include "dataset/shard_writer.h"
#include "image/examiner.h"
#include "pack/done.h"
#include "pack/planned_sample.h"

namespace shard {

/// A sample between its reading and its writing.
struct Draft {
  const PlannedSample* planned = nullptr;
  std::span<MemberData> members;
  bool kept = true;
  bool rearranged = false;           ///< Its members no longer have their planned sizes or order.
  std::list<std::string> rewritten;  ///< Owns the payloads that were replaced.
};

/// Does to each sample's images what the options ask. Thread-safe.
class ImageStage {
 public:
  explicit ImageStage(const PackContext& context);

  [[nodiscard]] bool active() const { return options_.mode != ImageMode::trust; }
  /// Whether process() needs this member's payload.
  [[nodiscard]] bool looks_at(const PlannedMember& member) const;
  /// Waits for the memory to load such payloads of a sample that is too large for a batch.
  [[nodiscard]] MemoryBudget::Lease lease_for(const PlannedSample& sample);

  /// May replace members, or list the sample as skipped and clear `kept`. Throws Error.
  void process(Draft& draft, ShardNotes& notes);

 private:
  image::Examination examine(const Draft& draft, std::size_t member);
  [[nodiscard]] std::optional<Skip> filter(image::Size size) const;
  void require_no_annotation(const Draft& draft, std::size_t image) const;
  void adopt(Draft& draft, std::size_t member, image::Examination result, ShardNotes& notes) const;

  const PackContext& context_;
  const ImageOptions& options_;
  image::Examiner examiner_;
  MemoryBudget file_memory_;
};

}  // namespace shard
