// Parses FLAC's STREAMINFO and frames, as far as needed to find where each frame ends.
#pragma once

#include <shard/media.h>

#include <string_view>

namespace shard::recording {

struct FlacStreamInfo {
  static constexpr std::size_t bytes = 34;

  MediaInfo audio;  ///< `audio_samples` is 0 if the encoder did not know it.
  unsigned bits = 0;

  /// Throws FormatError.
  static FlacStreamInfo parse(std::string_view block);
};

struct FlacFrameHeader {
  static constexpr std::size_t max_bytes = 16;

  std::size_t bytes = 0;
  std::uint64_t number = 0;  ///< Of the frame, or of its first sample.
  std::uint32_t samples = 0;
  unsigned channel_code = 0;
  unsigned bits = 0;  ///< 0 if STREAMINFO has it.

  /// Nothing unless `frame` begins with a valid header that matches its CRC-8.
  static std::optional<FlacFrameHeader> parse(std::string_view frame);
};

/// Where the next two bytes are that equal the first two of `bytes`, from `from` on, or the size.
std::size_t find_flac_sync(std::string_view bytes, std::size_t from);

/// The size of the frame that `bytes` begin with, from the codes of its samples. This is slow, and
/// is for a frame that no other follows. Nothing if the frame is longer than `bytes`.
std::optional<std::size_t> measure_flac_frame(std::string_view bytes, const FlacFrameHeader& header,
                                              unsigned stream_bits);

}  // namespace shard::recording
