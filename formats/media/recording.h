// RecordingChecker: validates the framing of an audio or video file, without decoding it.
#pragma once

#include <shard/media.h>

#include <memory>
#include <string>
#include <string_view>

namespace shard::recording {

/// The most that is held in memory at once, such as the tables of an MP4.
inline constexpr std::uint64_t max_header_bytes = 64 << 20;
inline constexpr std::size_t max_tracks = 1000;

enum class Condition : std::uint8_t {
  whole,
  suspect,     ///< A loss cannot be told from a quirk of the writer.
  no_content,  ///< It is regular, but has no track or no samples.
  unchecked,   ///< It is in a format that is not walked, or is past a limit.
  unknown,     ///< It is in no known format.
  truncated,
  corrupt,
};

struct RecordingVerdict {
  Condition condition = Condition::whole;
  std::string detail;  ///< A clause that explains any condition but `whole` and `unknown`.
  std::optional<MediaInfo> info;
};

class FramingWalker;

/// Takes a file once, from start to end, in pieces of any size. The verdict does not depend on the
/// pieces. The content alone decides the format. Use from one thread at a time.
class RecordingChecker {
 public:
  explicit RecordingChecker(std::uint64_t file_bytes);
  RecordingChecker(RecordingChecker&&) noexcept;
  RecordingChecker& operator=(RecordingChecker&&) noexcept;
  ~RecordingChecker();

  void feed(std::string_view piece);
  /// Call it after all of the file has been fed.
  [[nodiscard]] const RecordingVerdict& verdict() const { return verdict_; }

 private:
  /// Returns how many of the bytes are no longer needed.
  std::size_t walk(std::string_view bytes);

  std::unique_ptr<FramingWalker> walker_;  ///< Null once there is a verdict.
  std::string held_;                       ///< The start of a unit whose rest is yet to come.
  std::uint64_t fed_ = 0;
  RecordingVerdict verdict_;
};

}  // namespace shard::recording
