// The elements of Matroska, and MatroskaTracks, which adds up the blocks of each track.
#pragma once

#include <shard/media.h>

#include <map>
#include <string_view>

#include "formats/media/zero_runs.h"

namespace shard::recording {

/// A number of variable length, whose first bits give its width.
struct EbmlNumber {
  std::size_t bytes = 0;  ///< 0 if it is invalid. It may be more than there are.
  std::uint64_t value = 0;

  static EbmlNumber parse(std::string_view start);
};

struct EbmlHeader {
  static constexpr std::size_t max_bytes = 12;

  std::uint32_t id = 0;
  std::size_t bytes = 0;              ///< It may be more than there are.
  std::optional<std::uint64_t> size;  ///< Of the content. A live stream leaves it unknown.

  /// Nothing if it is invalid.
  static std::optional<EbmlHeader> parse(std::string_view start);
};

/// The content of the first element with this id in `parent`, which keeps only what follows it.
std::optional<std::string_view> take_element(std::string_view& parent, std::uint32_t id);
/// The same for an unsigned number.
std::uint64_t number_in(std::string_view parent, std::uint32_t id, std::uint64_t otherwise = 0);

/// Every call may throw FramingFault or FormatError.
class MatroskaTracks {
 public:
  void read_info(std::string_view info);
  void read_tracks(std::string_view tracks);
  /// `start` is the beginning of a block. Returns what its packet cannot contain, and the size of
  /// the header before it.
  std::pair<PacketKind, std::size_t> add_block(std::string_view start, std::uint64_t cluster_time);
  /// Both concern the latest block.
  void set_block_ticks(std::uint64_t ticks);
  void discard_nanoseconds(std::uint64_t nanoseconds);

  [[nodiscard]] bool empty() const { return tracks_.empty(); }
  [[nodiscard]] double stated_seconds() const { return stated_ticks_ * tick_seconds_; }
  [[nodiscard]] MediaInfo describe() const;

 private:
  struct TrackTotals {
    MediaInfo format;
    PacketKind packet_kind = PacketKind::any;
    double frame_seconds = 0;  ///< 0 if it is not stated.
    double dropped_seconds = 0;
    std::uint64_t frames = 0;
    double first = 0;  ///< The times of the blocks that are shown first and last.
    double last = 0;
    unsigned last_frames = 0;
    std::optional<double> last_seconds{};

    [[nodiscard]] double seconds() const;
  };

  double tick_seconds_ = 1e-3;
  double stated_ticks_ = 0;
  std::map<std::uint64_t, TrackTotals> tracks_;
  TrackTotals* latest_ = nullptr;  ///< Null unless the latest block is its track's last so far.
};

}  // namespace shard::recording
