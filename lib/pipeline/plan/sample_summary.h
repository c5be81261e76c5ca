// SampleSummary: records which fields the planned samples have, and warns of likely problems.
#pragma once

#include "pipeline/plan/plan.h"

namespace shard {

/// Its calls throw Error if the options do not suit the samples.
class SampleSummary {
 public:
  SampleSummary(const SourceContext& context, const PackOptions& options)
      : context_(context), options_(options) {}

  void add(const PlannedSample& sample);
  /// Sets the fields that will be stored. In a dry run, also adds pairings and a suggestion.
  /// `is_rewrite` says that the shards keep a format that was chosen earlier.
  void finish(PlanNotes& notes, bool is_rewrite);

 private:
  void note_pairing(const PlannedSample& sample);
  void suggest_required_fields(std::vector<Suggestion>& suggestions) const;
  void require_one_photograph(const PlannedSample& sample);
  void check_images(const PlannedSample& sample);

  const SourceContext& context_;
  const PackOptions& options_;
  FieldSets sets_;
  std::vector<Pairing> pairings_;
  std::vector<std::string_view> fields_;
  std::vector<const PlannedMember*> images_;
  std::uint64_t bytes_ = 0;
  std::uint64_t compressed_bytes_ = 0;
  bool saw_image_field_ = false;
  std::string field_with_masks_;       ///< Of the latest image that has masks.
  std::optional<Location> lone_mask_;  ///< The first mask without such an image.
  std::uint64_t paired_ = 0;
  std::string first_paired_;
};

}  // namespace shard
