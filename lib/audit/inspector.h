#pragma once

#include "audit/brief.h"
#include "image/examiner.h"

namespace shard::audit {

/// All that can be told from one sample alone. Thread-safe.
class Inspector {
 public:
  /// The arguments must outlive it.
  Inspector(const Job& job, const Brief& brief, FindingLog& findings)
      : job_(job),
        brief_(brief),
        findings_(findings),
        examiner_({.max_pixels = brief.max_pixels}, job.memory_bytes()) {}

  /// Whether inspect() needs a member's content. Throws Error if memory does not allow it.
  [[nodiscard]] bool wants(std::string_view field, std::uint64_t size,
                           const std::function<Location()>& where) const;
  Dossier inspect(const Subject& subject);

  [[nodiscard]] image::Examiner& examiner() { return examiner_; }
  [[nodiscard]] std::uint64_t validated_images() const { return validated_images_; }

 private:
  Orientation inspect_image(const SubjectMember& member, bool is_picture, Dossier& dossier);
  void judge_picture(const image::Plane& luma, Dossier& dossier) const;
  void read_labels(const Subject& subject, Orientation orientation, Dossier& dossier) const;

  const Job& job_;
  const Brief& brief_;
  FindingLog& findings_;
  image::Examiner examiner_;
  std::atomic<std::uint64_t> validated_images_ = 0;
};

}  // namespace shard::audit
