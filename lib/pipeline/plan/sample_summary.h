#pragma once

#include "dataset/field_sets.h"
#include "pipeline/context.h"
#include "source/samples/planned_sample.h"

namespace shard {

/// Notes what the planned samples hold, and warns of what readers will mind. Throws Error where the
/// options do not suit them.
class SampleSummary {
 public:
  explicit SampleSummary(const PlanContext& context) : context_(context) {}

  void add(const PlannedSample& sample);
  /// Returns the fields that will be stored.
  FieldSets finish();

  /// These two have something to say only in a dry run. The commonest come first.
  [[nodiscard]] std::vector<Pairing> pairings() const;
  void suggest(std::vector<Suggestion>& suggestions) const;

 private:
  void note_pairing(const PlannedSample& sample);
  void survey_images(const PlannedSample& sample);

  const PlanContext& context_;

  FieldSets sets_;
  std::vector<Pairing> pairings_;
  std::vector<std::string_view> fields_;
  std::vector<const PlannedMember*> images_;
  std::uint64_t bytes_ = 0;
  std::uint64_t compressed_bytes_ = 0;
  bool met_image_field_ = false;
  std::uint64_t paired_ = 0;
  std::string first_paired_;
};

}  // namespace shard
