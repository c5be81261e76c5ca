// SampleInspector: runs the checks that need only one sample, and makes its SampleRecord.
#pragma once

#include "jobs/audit/audit_config.h"
#include "jobs/audit/sample_input.h"
#include "jobs/audit/sample_record.h"
#include "media/sample_rates.h"
#include "media/validator.h"

namespace shard::audit {

/// Thread-safe.
class SampleInspector {
 public:
  /// The arguments must outlive this object.
  SampleInspector(const Job& job, const AuditConfig& config, FindingLog& findings)
      : job_(job),
        config_(config),
        findings_(findings),
        validator_({.max_pixels = config.max_pixels}, job.memory_bytes()) {}

  /// Whether inspect() needs a member's content. Other audio and video must be `streamed` if it is
  /// to be validated. Throws Error if the member does not fit in memory.
  [[nodiscard]] bool wants(std::string_view field, std::uint64_t size, bool is_loose,
                           const std::function<Location()>& where) const;
  SampleRecord inspect(const SampleInput& sample);

  [[nodiscard]] image::ImageProcessor& processor() { return validator_.images; }
  [[nodiscard]] std::uint64_t validated_images() const { return validated_images_; }
  [[nodiscard]] std::uint64_t validated_recordings() const { return validated_recordings_; }
  [[nodiscard]] const SampleRates& sample_rates() const { return sample_rates_; }

 private:
  [[nodiscard]] bool validates(bool is_loose) const { return config_.validates || is_loose; }
  MediaResult inspect_media(const MemberInput& member, bool is_main_image, bool is_other);
  void inspect_recording(const MemberInput& member, SampleRecord& record);
  void inspect_labels(const SampleInput& sample, Orientation orientation, SampleRecord& record);
  void check_masks(const SampleInput& sample, const MemberInput& main_image, SampleRecord& record);
  void analyse_image(const image::Plane& luma, SampleRecord& record) const;

  const Job& job_;
  const AuditConfig& config_;
  FindingLog& findings_;
  MediaValidator validator_;
  std::atomic<std::uint64_t> validated_images_ = 0;
  std::atomic<std::uint64_t> validated_recordings_ = 0;
  SampleRates sample_rates_;
};

/// Whether `name` refers to the whole text of the member `field`.
bool names_member(std::string_view name, std::string_view field);

/// A sample's tasks for each field in `config.by`. An empty field name puts all in one group.
std::vector<std::vector<AnnotationTask>> find_tasks(const AuditConfig& config,
                                                    const SampleInput& sample,
                                                    const SampleRecord& record);

}  // namespace shard::audit
