#pragma once

#include "core/job.h"
#include "image/examiner.h"
#include "verify/walk.h"

namespace shard {

/// Validates the images of one shard as its samples go by. They are gathered a few megabytes at a
/// time, so that idle threads can help even if there is only one shard.
class StoredImages {
 public:
  /// The arguments must outlive it.
  StoredImages(const Job& job, image::Examiner& examiner, const ShardFile& shard,
               FindingLog& findings)
      : job_(job), examiner_(examiner), shard_(shard), findings_(findings) {}

  /// Whether add() needs this member's payload. Throws Error if memory does not allow it.
  [[nodiscard]] bool wants(const SeenMember& member) const;
  /// Takes the payloads out of `sample`.
  void add(const SeenSample& sample);
  /// Returns the number of images.
  std::uint64_t finish();

 private:
  struct Waiting {
    Location where;
    std::string field;
    std::string payload;
  };

  void examine_waiting();

  const Job& job_;
  image::Examiner& examiner_;
  const ShardFile& shard_;
  FindingLog& findings_;
  std::vector<Waiting> waiting_;
  std::size_t waiting_bytes_ = 0;
  std::uint64_t images_ = 0;
};

}  // namespace shard
