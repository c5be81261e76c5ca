// SourceChecksums: hashes what a sample's sources held, so that --resume can compare contents.
#pragma once

#include "source/samples/planned_sample.h"

namespace shard {

/// A job's source digest is the sum of its samples' digests, so it depends on no order.
class SourceChecksums {
 public:
  /// Starts on a sample, which must outlive the calls that follow.
  void begin(const PlannedSample& sample);
  /// Takes a member's bytes in order. Offset 0 starts that member again.
  void add(const PlannedMember& member, std::uint64_t offset, Bytes part);
  /// The member's CRC32C. Nothing while some of its bytes are still needed.
  [[nodiscard]] std::optional<std::uint32_t> of(const PlannedMember& member) const;
  /// Once every member has its checksum. Manifests store the sum, so never change what is hashed.
  std::uint64_t digest(std::string_view split);

 private:
  struct RunningCrc {
    std::uint32_t crc = 0;
    std::uint64_t bytes = 0;
  };

  [[nodiscard]] std::size_t number_of(const PlannedMember& member) const {
    return static_cast<std::size_t>(&member - sample_->members.data());
  }

  const PlannedSample* sample_ = nullptr;
  std::vector<RunningCrc> members_;
  std::string hashed_;
};

/// A source digest as the manifest holds it.
std::string format_digest(std::uint64_t digest);

}  // namespace shard
