// FramingWalker: the base of the parsers that follow the framing of one audio or video format.
#pragma once

#include <fmt/format.h>

#include <algorithm>

#include "formats/common/bytes.h"
#include "formats/media/recording.h"

namespace shard::recording {

/// Is thrown to end a walk with this verdict.
class FramingFault : public std::runtime_error {
 public:
  FramingFault(Condition kind, const std::string& detail)
      : std::runtime_error(detail), condition(kind) {}

  Condition condition;
};

template <class... Values>
[[noreturn]] void fail(Condition condition, fmt::format_string<Values...> detail,
                       Values&&... values) {
  throw FramingFault(condition, fmt::format(detail, std::forward<Values>(values)...));
}

/// Where a walk is in its file.
struct WalkCursor {
  std::uint64_t file_bytes = 0;
  std::uint64_t offset = 0;  ///< Of the next byte to parse.
  std::string_view bytes{};  ///< Those that have arrived, from `offset` on.
  std::uint64_t wanted = 1;  ///< How many of them the next step needs.
  bool is_done = false;
};

class FramingWalker {
 public:
  explicit FramingWalker(const WalkCursor& start) : cursor(start) {}
  virtual ~FramingWalker() = default;

  /// Parses one unit, such as a frame. It must advance, stop, change its state, or get false from
  /// has(), and is then called again with more bytes. Throws FramingFault or FormatError.
  virtual void step() = 0;
  /// Is called at the end of the file, or after stop(). Throws as step() does.
  virtual void finish() = 0;

  WalkCursor cursor;
  RecordingVerdict verdict;
  std::unique_ptr<FramingWalker> successor;  ///< If it is set, it takes over.

 protected:
  [[nodiscard]] std::uint64_t offset() const { return cursor.offset; }
  [[nodiscard]] std::uint64_t left() const { return cursor.file_bytes - cursor.offset; }
  /// At most `count` of the bytes that have arrived.
  [[nodiscard]] std::string_view peek(std::uint64_t count) const {
    return cursor.bytes.substr(0, count);
  }
  /// Whether `count` bytes have arrived, or all that the file has left.
  bool has(std::uint64_t count) {
    count = std::min(count, left());
    if (cursor.bytes.size() >= count) return true;
    cursor.wanted = count;
    return false;
  }
  /// The bytes need not have arrived. It stops at the end of the file.
  void advance(std::uint64_t count) {
    count = std::min(count, left());
    cursor.offset += count;
    cursor.bytes.remove_prefix(std::min<std::uint64_t>(count, cursor.bytes.size()));
  }
  void stop() { cursor.is_done = true; }

  /// Only the first warning is kept.
  void warn(std::string detail, Condition condition = Condition::suspect) {
    if (verdict.condition != Condition::whole) return;
    verdict.condition = condition;
    verdict.detail = std::move(detail);
  }
  /// Completes the verdict. The duration is at least that of the audio samples.
  void report(MediaInfo info) {
    if (info.sample_rate > 0 && info.duration == 0)
      info.duration = static_cast<double>(info.audio_samples) / info.sample_rate;
    if (info.audio_samples == 0 && info.frames == 0)
      warn("it has no audio samples and no video frames", Condition::no_content);
    verdict.info = info;
  }
};

inline unsigned byte_at(std::string_view bytes, std::size_t at) {
  return static_cast<unsigned char>(bytes[at]);
}

/// Rounds a count that was computed from untrusted numbers.
inline std::uint64_t to_count(double value) {
  return value > 0 ? static_cast<std::uint64_t>(std::min(value + 0.5, 0x1p62)) : 0;
}

/// The size of the ID3v2 tag that `head` begins with, or 0.
inline std::uint64_t id3_tag_bytes(std::string_view head) {
  constexpr std::size_t header_bytes = 10;
  if (!head.starts_with("ID3") || head.size() < header_bytes) return 0;
  std::uint64_t size = 0;
  for (std::size_t i = 6; i < header_bytes; ++i) size = (size << 7) | (byte_at(head, i) & 0x7F);
  const bool has_footer = byte_at(head, 3) == 4 && (byte_at(head, 5) & 0x10) != 0;
  return size + (has_footer ? 2 * header_bytes : header_bytes);
}

std::unique_ptr<FramingWalker> walk_wave(const WalkCursor& start);
std::unique_ptr<FramingWalker> walk_flac(const WalkCursor& start);
/// It also seeks the first frame, and gives the verdict `unknown` if there is none.
std::unique_ptr<FramingWalker> walk_mpeg_audio(const WalkCursor& start);
std::unique_ptr<FramingWalker> walk_ogg(const WalkCursor& start);
std::unique_ptr<FramingWalker> walk_mp4(const WalkCursor& start);
std::unique_ptr<FramingWalker> walk_matroska(const WalkCursor& start);

}  // namespace shard::recording
