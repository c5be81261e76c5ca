// Memory shares: the only place that divides a job's memory budget (--memory).
#pragma once

#include <cstdint>

namespace shard {

/// A part of the budget, in 24ths. Job::memory_for() turns it into bytes.
struct MemoryShare {
  std::uint64_t parts = 0;
  [[nodiscard]] constexpr std::uint64_t of(std::uint64_t budget) const {
    return (budget / 24 * parts) + (budget % 24 * parts / 24);
  }
};

/// Each share is an upper limit. The steps of a job run one after another, so only the shares of
/// one step compete. A single sample or image that exceeds its share may use the whole budget,
/// alone.
namespace memory_share {
inline constexpr MemoryShare eighth{3}, quarter{6}, third{8}, half{12}, three_quarters{18};

// Planning from loose files.
inline constexpr MemoryShare folder_walk = quarter;
inline constexpr MemoryShare decompressors = half;
inline constexpr MemoryShare plan_sort{9};  ///< For each of two sorts; one drains into the other.
inline constexpr MemoryShare dedup_sort = eighth;
// Planning from shards: convert, add, attach and remove.
inline constexpr MemoryShare shard_sample_sort = quarter;
inline constexpr MemoryShare added_keys_sort = eighth;
inline constexpr MemoryShare attachment_sort = eighth;  ///< Beside two of plan_sort.
inline constexpr MemoryShare key_list = half;
// Writing shards.
inline constexpr MemoryShare write_buffers = half;
inline constexpr MemoryShare write_workers = three_quarters;  ///< With their indexes and encoders.
inline constexpr MemoryShare compression_frames = eighth;
inline constexpr MemoryShare large_media_files = eighth;
inline constexpr MemoryShare decoded_pixels = third;
// Finishing.
inline constexpr MemoryShare rebalancing = half;
inline constexpr MemoryShare skipped_sort = quarter;
// Scanning shards.
inline constexpr MemoryShare read_buffers = quarter;
inline constexpr MemoryShare indexes = quarter;
inline constexpr MemoryShare duplicate_keys_sort = half;
inline constexpr MemoryShare duplicate_keys_sort_in_audit = eighth;
// Checking loose files.
inline constexpr MemoryShare loose_files_sort = quarter;
inline constexpr MemoryShare loose_read_buffers = third;
inline constexpr MemoryShare large_loose_files = quarter;
// Auditing.
inline constexpr MemoryShare sample_records_sort = quarter;
inline constexpr MemoryShare audit_sort = eighth;
inline constexpr MemoryShare verdicts = eighth;
inline constexpr MemoryShare near_search = three_quarters;
// Benchmarking.
inline constexpr MemoryShare decode_set = quarter;
}  // namespace memory_share

}  // namespace shard
