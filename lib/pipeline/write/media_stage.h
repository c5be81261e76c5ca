// MediaStage: validates, filters and rewrites a sample's media before the sample is written.
#pragma once

#include <shard/pack.h>

#include <list>
#include <map>

#include "formats/labels/coordinates.h"
#include "media/validator.h"
#include "pipeline/write/shard_receipt.h"
#include "source/samples/planned_sample.h"
#include "writer/shard_writer.h"

namespace shard {

/// A sample between its reading and its writing.
struct PendingSample {
  const PlannedSample* planned = nullptr;
  std::span<MemberData> members;
  bool kept = true;
  bool rearranged = false;           ///< Its members no longer have their planned sizes or order.
  std::list<std::string> rewritten;  ///< Owns the payloads that were replaced.
  /// By member: the start of one that is not loaded whole, and so has no payload.
  std::map<std::size_t, std::string_view> heads;
  /// By member: for audio or video that has no payload. They have had all of its bytes.
  std::map<std::size_t, RecordingValidator> streamed;
};

/// Thread-safe.
class MediaStage {
 public:
  /// The arguments must outlive this object. `columns` is empty unless the output's fields are
  /// fixed. With `trusts_shards`, members that come from shards are not validated.
  MediaStage(const Job& job, const PackOptions& options, const Sources& sources,
             std::span<const std::string> columns = {}, bool trusts_shards = false);

  [[nodiscard]] bool active() const {
    return options_.mode != ImageMode::trust || media_.mode != MediaMode::trust;
  }
  /// Whether process() can change a member's bytes or field.
  [[nodiscard]] bool may_rewrite(const PlannedSample& sample) const;
  /// Whether process() needs this member in `streamed`, unless it has its payload.
  [[nodiscard]] bool is_streamed(const PlannedMember& member) const;
  /// How many of the member's first bytes process() needs.
  [[nodiscard]] std::uint64_t bytes_needed(const PlannedMember& member) const;
  /// Waits for the memory to load those bytes, for a sample that is too large for a batch.
  [[nodiscard]] MemoryBudget::Lease lease_for(const PlannedSample& sample);

  /// May replace members, or list the sample as skipped and clear `kept`. Throws Error.
  void process(PendingSample& pending, ShardLog& log);

 private:
  [[nodiscard]] bool validates(const PlannedMember& member) const;
  MediaResult validate(const PendingSample& pending, std::size_t member, bool is_selected);
  [[nodiscard]] std::optional<Skip> filter(const MediaInfo& info) const;
  [[nodiscard]] std::optional<Skip> filter(image::Size size) const;
  [[nodiscard]] std::optional<Skip> lacks_column(const PlannedSample& sample,
                                                 std::string_view field,
                                                 const MediaResult& result) const;
  [[nodiscard]] std::string_view content_of(const PendingSample& pending, std::size_t member) const;
  [[nodiscard]] Location place_of(const PlannedSample& sample, const PlannedMember& member) const;
  [[nodiscard]] std::vector<labels::SideMember> side_members(const PendingSample& pending) const;
  void check_unpaired(const PendingSample& pending, ShardLog& log) const;
  std::optional<Skip> align(PendingSample& pending, std::map<std::size_t, MediaResult>& results,
                            ShardLog& log);
  void apply_result(PendingSample& pending, std::size_t member, MediaResult result,
                    ShardLog& log) const;

  const Job& job_;
  const Sources& sources_;
  const ImageOptions& options_;
  const MediaOptions& media_;
  std::span<const std::string> columns_;
  bool trusts_shards_;
  MediaValidator validator_;
  MemoryBudget file_memory_;
};

}  // namespace shard
