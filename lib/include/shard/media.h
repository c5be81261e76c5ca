// Audio and video: how the jobs that write shards validate them, and what they count.
#pragma once

#include <cstdint>
#include <optional>

namespace shard {

enum class MediaMode : std::uint8_t {
  check,  ///< Validate, and skip samples with a damaged audio or video file.
  trust,  ///< Do not validate.
  /// `check` if a duration is given. Otherwise `trust` if images are trusted, and else `check`.
  automatic,
};

struct MediaOptions {
  MediaMode mode = MediaMode::automatic;
  /// Filters, in seconds. Dropped samples are listed, but do not count for `max_skipped`.
  std::optional<double> min_duration;
  std::optional<double> max_duration;
};

/// What validation counted in an audio or video file. The values of a missing track are 0.
struct MediaInfo {
  double duration = 0;  ///< In seconds, of the longer of the two tracks.
  // Of the first audio track.
  std::uint32_t sample_rate = 0;
  std::uint32_t channels = 0;
  std::uint64_t audio_samples = 0;  ///< In each channel.
  // Of the first video track, as it is shown: rotated, and without hidden frames.
  std::uint64_t frames = 0;
  std::uint32_t width = 0;
  std::uint32_t height = 0;

  bool operator==(const MediaInfo&) const = default;
};

}  // namespace shard
