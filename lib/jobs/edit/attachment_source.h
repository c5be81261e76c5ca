// AttachmentSource: the SampleSource of attach: a dataset's samples, with their new members.
#pragma once

#include "io/sort/sorter.h"
#include "jobs/edit/attachment_join.h"

namespace shard {

/// Every call may throw Error.
class AttachmentSource final : public SampleSource {
 public:
  /// Joins, and completes `base`. It counts in `result`. The context has the sources of the shards
  /// after those of `inputs`. All arguments must outlive the source.
  AttachmentSource(const PlanContext& context, const AttachInputs& inputs,
                   const LockedDataset& dataset, BaseDataset& base, AttachResult& result);

  SourceDescription describe() override;
  void drain(const std::function<void(const PlannedSample&)>& visit) override;
  /// Throws if a sample has one of its new fields already, unless those are to be replaced.
  void require_new_keys() override;

 private:
  /// A stored sample is sorted after its attachments.
  enum class RecordKind : std::uint8_t { attachment, sample };

  void join();
  void list_samples(std::uint32_t first_source);
  void list_unmatched(std::size_t shard, std::string_view key);
  void merge(std::size_t shard, PlannedSample& sample, std::vector<PlannedMember>& added);
  void require_own_columns(std::size_t shard, const PlannedSample& sample) const;
  void note_resized(std::size_t shard, const PlannedSample& sample, const PlannedMember& added);
  void warn() const;
  [[nodiscard]] Location place_of(std::size_t shard, std::string_view key) const {
    return dataset_.set().shards[shard].at({}, key);
  }

  const PlanContext& context_;
  const LockedDataset& dataset_;
  const Manifest& old_;
  std::vector<std::string> shared_columns_ = old_.texts(row::shared_columns_option);
  BaseDataset& base_;
  AttachResult& result_;
  const AttachInputs& inputs_;
  ClassList classes_;
  std::vector<std::string> class_names_;
  Sorter ordered_;
  std::vector<bool> is_rewritten_;  ///< By shard.
  std::set<std::string> fields_;    ///< The new members'.
  bool has_files_ = false;
  std::optional<Error> first_conflict_;
  std::optional<Finding> first_resized_;
  std::uint64_t relabelled_ = 0;
};

}  // namespace shard
