// MpegFrame: the header of a frame of MP3, MP2 or ADTS AAC, and the counts in a first frame.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace shard::recording {

struct MpegFrame {
  static constexpr std::size_t max_bytes = 8191;

  std::size_t bytes = 0;  ///< 0 for a free bit rate, where the header does not give the size.
  std::uint32_t samples = 0;
  std::uint32_t sample_rate = 0;
  std::uint32_t channels = 0;
  unsigned layer = 0;          ///< 0 for AAC.
  std::size_t side_bytes = 0;  ///< Layer 3's side information.
  bool has_crc = false;        ///< Only for layer 3, where it covers the side information.

  /// Nothing unless `bytes` begin with a valid header.
  static std::optional<MpegFrame> parse(std::string_view bytes);

  /// `frame` must be all of this frame.
  [[nodiscard]] bool matches_crc(std::string_view frame) const;
};

/// The content of a Xing, Info or VBRI frame, which holds no audio.
struct MpegCounts {
  std::uint64_t frames = 0;           ///< 0 if they are not stated.
  std::uint64_t padding_samples = 0;  ///< At both ends together. Decoders drop them.

  static std::optional<MpegCounts> parse(const MpegFrame& header, std::string_view frame);
};

}  // namespace shard::recording
