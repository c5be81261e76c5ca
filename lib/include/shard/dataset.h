// Dataset: reads the samples of a published dataset, by number, by key or in order.
#pragma once

#include <shard/finding.h>
#include <shard/media.h>
#include <shard/runtime.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace shard {

struct ShardInfo {
  std::string name;
  std::string split;
  std::uint64_t samples = 0;
  std::uint64_t bytes = 0;
};

struct DatasetInfo {
  std::uint64_t samples = 0;
  std::uint64_t bytes = 0;
  std::vector<std::string> fields;
  std::vector<std::string> classes;  ///< A sample's `cls` field is a position in this list.
  std::vector<ShardInfo> shards;     ///< The shards of one split are adjacent.
  std::uint64_t skipped = 0;         ///< Samples that packing left out.
  std::map<std::string, std::uint64_t> skipped_by_reason;
  std::string format = "webdataset";  ///< Or `tfrecord`, `mds` or `parquet`.
  std::string compression = "none";   ///< Or, for whole files: `gzip`, `zstd`, `xz` or `bzip2`.
  std::string shard_folder{};  ///< Where the shards are, if they were indexed into another folder.
};

/// In pixels, as stored: an EXIF orientation is not applied.
struct ImageSize {
  std::uint32_t width = 0;
  std::uint32_t height = 0;
};

struct Member {
  std::string field;
  std::string source;        ///< The file it came from, relative to its source; empty if none.
  std::uint64_t offset = 0;  ///< Of the payload, in the uncompressed shard.
  std::uint64_t size = 0;
  std::uint32_t crc32c = 0;
  /// For an image that packing validated: its size in the shard, and in its source file.
  std::optional<ImageSize> image_size;
  std::optional<ImageSize> original_image_size;
  /// For a number that is stored in binary: its decimal digits, as Dataset::read() returns them.
  std::optional<std::string> value;
  std::optional<MediaInfo> media;  ///< For audio or video that packing validated.
};

/// Where a sample is stored. Dataset::read() fetches its members.
struct Sample {
  std::string key;
  std::size_t shard = 0;  ///< A position in DatasetInfo::shards.
  std::vector<Member> members;

  /// Null if there is no such field.
  [[nodiscard]] const Member* find(std::string_view field) const;
};

/// Thread-safe. Every call may throw Error. It reads the samples that the dataset had when it was
/// opened; if an edit has replaced their shard, the Error says that the dataset has changed.
class Dataset {
 public:
  explicit Dataset(const std::filesystem::path& folder);

  /// The samples for which an SQL expression is true. In the result's info(), the sample counts are
  /// those of the selection, and all else describes the whole dataset.
  [[nodiscard]] Dataset where(const std::string& expression, const Runtime& runtime = {}) const;
  /// The warnings of the where() that returned this object.
  [[nodiscard]] const Findings& findings() const;

  [[nodiscard]] const DatasetInfo& info() const;

  /// Samples are numbered from 0, through all shards in their order.
  [[nodiscard]] Sample at(std::uint64_t number) const;
  /// Looks for a key, or else for the path of a source file. Takes time linear in the dataset.
  [[nodiscard]] std::optional<Sample> find(std::string_view key_or_source) const;
  /// Visits every sample in order, with one shard's index in memory at a time.
  void for_each(const std::function<void(const Sample&)>& visit) const;

  /// A member's bytes, verified against its checksum.
  [[nodiscard]] std::string read(const Sample& sample, const Member& member) const;
  /// The same in pieces, for members of any size. All are verified before the first is passed.
  void read(const Sample& sample, const Member& member,
            const std::function<void(std::string_view)>& take) const;

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace shard
