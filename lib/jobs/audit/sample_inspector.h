#pragma once

#include "jobs/audit/audit_config.h"
#include "media/image/image_processor.h"

namespace shard::audit {

/// All that can be told from one sample alone. Thread-safe.
class SampleInspector {
 public:
  /// The arguments must outlive it.
  SampleInspector(const Job& job, const AuditConfig& config, FindingLog& findings)
      : job_(job),
        config_(config),
        findings_(findings),
        processor_({.max_pixels = config.max_pixels}, job.memory_bytes()) {}

  /// Whether inspect() needs a member's content. Throws Error if memory does not allow it.
  [[nodiscard]] bool wants(std::string_view field, std::uint64_t size,
                           const std::function<Location()>& where) const;
  SampleRecord inspect(const SampleInput& subject);

  [[nodiscard]] image::ImageProcessor& processor() { return processor_; }
  [[nodiscard]] std::uint64_t validated_images() const { return validated_images_; }

 private:
  Orientation inspect_image(const MemberInput& member, bool is_picture, SampleRecord& record);
  void judge_picture(const image::Plane& luma, SampleRecord& record) const;
  void read_labels(const SampleInput& subject, Orientation orientation, SampleRecord& record) const;

  const Job& job_;
  const AuditConfig& config_;
  FindingLog& findings_;
  image::ImageProcessor processor_;
  std::atomic<std::uint64_t> validated_images_ = 0;
};

}  // namespace shard::audit
