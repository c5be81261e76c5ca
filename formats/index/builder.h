// IndexBuilder: collects a shard's samples, in their order, into an Index.
#pragma once

#include <map>

#include "formats/index/index.h"

namespace shard {

class IndexBuilder {
 public:
  explicit IndexBuilder(bool is_own_tar = true) : is_own_tar_(is_own_tar) {}

  void add_sample(std::string_view key);
  /// Adds to the latest sample. Throws FormatError past 2^32 members or names.
  void add_member(std::string_view field, std::string_view source, const Extent& extent,
                  const std::optional<IndexedImage>& image = {},
                  const std::optional<MediaInfo>& media = {});
  /// Records the latest member's decoded value. See Index::decoded_value().
  void add_decoded_value(std::string_view content);
  /// Accounts for bytes that were put before the first member's header after it was added.
  void prefix_first_header(std::uint32_t crc, std::uint64_t bytes);
  /// Adds a sample of another index, moved to begin at `start`.
  void copy_sample(const Index& from, std::size_t sample, std::uint64_t start);

  /// Leaves the builder empty.
  [[nodiscard]] Index finish(std::uint64_t shard_bytes, std::uint32_t shard_crc);

  /// Upper bounds on what a sample, a member and an image's seek points add to an index.
  static std::size_t sample_bytes(std::string_view key);
  static std::size_t member_bytes(std::string_view key, std::string_view source);
  static std::size_t seek_points_bytes(std::uint64_t image_bytes);
  /// What audio or video adds to member_bytes().
  static std::size_t media_bytes();

 private:
  std::uint32_t add_string(std::string_view text);
  std::uint32_t intern_string(std::string_view text);

  bool is_own_tar_;
  std::string samples_;
  std::string members_;
  std::string string_ends_;
  std::string text_;
  std::string image_sizes_;
  std::string media_;
  std::string decoded_;
  std::string seek_points_;
  std::string key_;
  /// The numbers of short strings, by their bytes and their length packed into two words.
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::uint32_t> shared_strings_;
};

}  // namespace shard
