// ZeroRuns: finds long runs of zeros in a stream, and later tells whether they destroy a packet.
// An MP4 may list its packets only after their data, so the two steps are apart.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace shard::recording {

/// What a codec's packets cannot contain.
enum class PacketKind : std::uint8_t {
  any,         ///< Such as PCM, where zeros are silence.
  compressed,  ///< It cannot begin with zeros.
  nal_units,   ///< H.264 or HEVC: nor can it have zeros, except at the end of a NAL unit.
};

class ZeroRuns {
 public:
  /// Storage loses whole sectors, which are twice as long.
  static constexpr std::size_t min_run_bytes = 256;
  /// Later runs are not kept.
  static constexpr std::size_t max_runs = 100'000;

  /// The pieces must come in order, but need not be adjacent.
  void add(std::uint64_t offset, std::string_view piece);
  /// Call it after the last add(), and before check().
  void close();
  void clear() { runs_.clear(); }

  /// Throws FramingFault if the packet was overwritten. Returns false if its end may have been.
  [[nodiscard]] bool check(std::uint64_t begin, std::uint64_t end, PacketKind kind) const;

 private:
  struct ZeroRun {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    std::string next{};  ///< Up to four bytes that follow.
  };

  [[nodiscard]] std::vector<ZeroRun>::const_iterator first_run_after(std::uint64_t offset) const;
  [[nodiscard]] bool pads_nal_unit(const ZeroRun& run, std::uint64_t packet_end) const;
  void keep(std::uint64_t begin, std::uint64_t end, std::string_view next);

  std::vector<ZeroRun> runs_;
  std::uint64_t end_ = 0;             ///< Of the last piece.
  std::uint64_t trailing_zeros_ = 0;  ///< Directly before `end_`.
};

}  // namespace shard::recording
