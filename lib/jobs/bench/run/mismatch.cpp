// Implements explain_mismatch(), from what the host's ring still held and what the file holds now.
#include "jobs/bench/run/mismatch.h"

#include <algorithm>

#include "base/finding_log.h"
#include "reader/shard_reader.h"

namespace shard {

Finding device_mismatch(Location where) {
  return {Severity::error, "device_mismatch",
          "the data was intact in host memory, but corrupt in GPU memory. Test this node's memory, "
          "PCIe link and GPU",
          std::move(where)};
}

Finding explain_mismatch(const ShardFile& shard, const Index* index, const CorruptRange& range,
                         Location sample) {
  // The host has verified the payloads of a compressed shard too.
  if (range.place == DamagePlace::transfer || index == nullptr || !shard.type.is_uncompressed())
    return device_mismatch(std::move(sample));

  const auto members = std::views::iota(std::size_t{0}, index->first_member(index->samples()));
  const std::size_t member = *std::ranges::partition_point(
      members, [&](std::size_t other) { return index->extent(other).offset <= range.begin; });
  const Extent extent = index->extent(member);
  const MemberStatus status = ShardReader(shard).read(extent, [](std::string_view) {});
  sample.offset = extent.offset;
  if (status != MemberStatus::intact) {
    return as_finding(damaged_member_error(std::move(sample), index->field(member), status),
                      "checksum_mismatch");
  }
  if (range.place == DamagePlace::before_copy) {
    return {Severity::error, "checksum_mismatch",
            "the data was corrupt in host memory, but intact when it was read again. Test the "
            "storage and this node's memory",
            std::move(sample)};
  }
  return {Severity::error, "device_mismatch",
          "the data was corrupt in GPU memory, but intact when the host read it again. Test this "
          "node's memory, PCIe link and GPU, and then the storage",
          std::move(sample)};
}

}  // namespace shard
