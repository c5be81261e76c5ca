// SampleView: one sample as queries and statistics see it, with its payloads read only on demand.
#pragma once

#include "reader/shard_reader.h"

namespace shard {

/// Use from one thread at a time. Every call that may read throws Error.
class SampleView {
 public:
  static constexpr std::uint64_t max_text_bytes = 16 << 20;

  struct MemberFacts {
    std::string_view field;
    std::uint64_t size = 0;
    std::optional<std::uint32_t> crc;  ///< Of the bytes that read() gives, if that is known.
  };

  SampleView() = default;
  SampleView(const SampleView&) = delete;
  SampleView& operator=(const SampleView&) = delete;
  virtual ~SampleView() = default;

  [[nodiscard]] virtual std::string_view key() const = 0;
  [[nodiscard]] virtual std::string_view split() const = 0;
  [[nodiscard]] virtual std::span<const std::string> classes() const = 0;
  [[nodiscard]] virtual Location where() const = 0;
  /// Members are numbered from 0 within the sample.
  [[nodiscard]] virtual std::size_t members() const = 0;
  [[nodiscard]] virtual MemberFacts member(std::size_t number) const = 0;
  /// Passes the member to `take` in pieces, and throws afterwards if they were damaged.
  virtual void read(std::size_t member, const PieceSink& take) = 0;

  [[nodiscard]] std::optional<std::size_t> find(std::string_view field) const;
  [[nodiscard]] std::uint64_t bytes() const;
  std::string content(std::size_t member);
  /// Without a byte-order mark. Nothing if there is no such field. Throws above max_text_bytes.
  std::optional<std::string> text(std::string_view field);
  /// The field `cls`. Nothing if it is missing, or is not an integer.
  std::optional<std::int64_t> label();
  /// Nothing if the dataset has no name for the label.
  [[nodiscard]] std::optional<std::string_view> class_name(std::optional<std::int64_t> label) const;
  /// From the index, or else from the member's bytes. Nothing if those cannot be measured.
  std::optional<ImageSize> image_size(std::size_t member);
  std::optional<MediaInfo> media(std::size_t member);

 protected:
  [[nodiscard]] virtual std::optional<IndexedImage> recorded_image(std::size_t member) const = 0;
  [[nodiscard]] virtual std::optional<MediaInfo> recorded_media(std::size_t member) const = 0;
};

}  // namespace shard
