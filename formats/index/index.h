// Index: the position, checksums and source file of each member of a shard.
// docs/reference/format.md specifies the bytes.
#pragma once

#include <shard/media.h>

#include <cstdint>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>

#include "formats/common/bytes.h"

namespace shard {

/// The position of one member in its shard, and the checksums that it must match.
struct Extent {
  std::uint64_t offset = 0;  ///< Of the payload.
  std::uint64_t size = 0;
  std::uint32_t crc = 0;
  std::uint32_t header_crc = 0;  ///< Of the bytes between the previous member and this payload.
};

/// What packing learnt about an image: its size in pixels, in its source file and in the shard.
struct IndexedImage {
  std::uint32_t original_width = 0;
  std::uint32_t original_height = 0;
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  /// For a large JPEG: the CRC32C of the file that they describe, then its encoded seek points.
  std::string seek_points{};
};

/// The fixed-size start of an index: enough to tell which shard it describes.
struct IndexHead {
  static constexpr std::size_t bytes = 36;

  std::uint64_t samples = 0;
  std::uint64_t shard_bytes = 0;
  std::uint32_t shard_crc = 0;

  /// Throws FormatError.
  static IndexHead parse(std::string_view encoded);
};

/// A parsed index. Immutable, so any thread may use it. Members are numbered through the shard.
class Index {
 public:
  /// Checks the checksum and every offset, so that no accessor can fail. Throws FormatError.
  explicit Index(std::string encoded);

  [[nodiscard]] const IndexHead& head() const { return head_; }
  [[nodiscard]] std::string_view encoded() const { return encoded_; }
  /// The checksum that ends the file, by which a manifest knows it.
  [[nodiscard]] std::uint32_t crc() const;

  [[nodiscard]] std::size_t samples() const { return head_.samples; }
  [[nodiscard]] std::string_view key(std::size_t sample) const;
  [[nodiscard]] auto members_of(std::size_t sample) const {
    return std::views::iota(first_member(sample), first_member(sample + 1));
  }
  /// Both also accept samples(), and then give the end of the last sample.
  [[nodiscard]] std::size_t first_member(std::size_t sample) const;
  [[nodiscard]] std::uint64_t start_of(std::size_t sample) const;

  [[nodiscard]] Extent extent(std::size_t member) const;
  /// Whether the shard is a tar as we write them: members end with their padding, headers hold
  /// just their names, and all after the last is zeros.
  [[nodiscard]] bool is_own_tar() const { return is_own_tar_; }
  [[nodiscard]] std::uint64_t end_of(const Extent& extent) const;
  [[nodiscard]] std::string_view field(std::size_t member) const;
  /// The file that a member of `sample` came from. Empty for a generated member.
  [[nodiscard]] std::string source(std::size_t sample, std::size_t member) const;
  /// The same, into a string whose memory is reused.
  void get_source(std::size_t sample, std::size_t member, std::string& path) const;

  /// Nothing unless the member is an image whose header was read when packing.
  [[nodiscard]] std::optional<IndexedImage> image(std::size_t member) const;
  /// Nothing unless the member is audio or video that was validated when packing.
  [[nodiscard]] std::optional<MediaInfo> media(std::size_t member) const;
  /// The encoded seek points of a JPEG. Empty if it has none, or if they describe other bytes.
  [[nodiscard]] std::string_view seek_points(std::size_t member) const;
  /// The digits of an integer that the shard stores in binary. Nothing for other members.
  [[nodiscard]] std::optional<std::string_view> decoded_value(std::size_t member) const;

 private:
  struct Section {
    std::size_t offset = 0;
    std::size_t count = 0;
  };

  void find_sections();
  void validate_strings() const;
  void validate_samples() const;
  void validate_members() const;
  [[nodiscard]] const char* find_record(Section section, std::size_t bytes,
                                        std::size_t member) const;
  [[nodiscard]] std::optional<std::string_view> find_string(Section section,
                                                            std::size_t member) const;
  [[nodiscard]] const char* sample_record(std::size_t sample) const;
  [[nodiscard]] const char* member_record(std::size_t member) const;
  [[nodiscard]] std::uint64_t string_end(std::size_t number) const;
  [[nodiscard]] std::string_view string(std::size_t number) const;

  std::string encoded_;
  IndexHead head_;
  Section samples_;
  Section members_;
  Section string_ends_;
  Section text_;
  Section image_sizes_;
  Section media_;
  Section decoded_;
  Section seek_points_;
  bool is_own_tar_ = true;
};

}  // namespace shard
