// DatasetReader: finds and reads the samples of a dataset, for both the C++ and the Python Dataset.
#pragma once

#include "reader/catalog.h"
#include "reader/shard_reader.h"

namespace shard {

/// `reentrant` is a single read that calls the user's code, which may read too.
enum class AccessPattern : std::uint8_t { single, iteration, reentrant };

/// Thread-safe. Reading in order, or nearly so, takes linear time in every format. Every call may
/// throw Error, of the kind `data` for damage.
class DatasetReader {
 public:
  explicit DatasetReader(std::shared_ptr<const Catalog> catalog);
  DatasetReader(const DatasetReader&) = delete;
  DatasetReader& operator=(const DatasetReader&) = delete;
  ~DatasetReader();

  [[nodiscard]] const Catalog& catalog() const { return *catalog_; }

  /// A chunk of one sample. The shard's index stays in memory.
  [[nodiscard]] SampleChunk read_sample(std::uint64_t number) const;
  /// A sample and some intact ones that follow it. Only the last index used stays in memory.
  [[nodiscard]] SampleChunk read_with_following(std::uint64_t number) const;
  /// Passes a member to `take` in pieces, and throws afterwards if they were damaged. Needs no
  /// index.
  void read_member(const Sample& sample, const Member& member, AccessPattern access,
                   const PieceSink& take) const;

  /// The first call reads every index, and keeps 16 bytes for each sample.
  [[nodiscard]] std::optional<std::uint64_t> find_key(std::string_view key) const;

 private:
  std::shared_ptr<const Catalog> catalog_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const Index> last_index_;
  mutable std::vector<std::pair<std::uint64_t, std::uint64_t>> numbers_by_hash_;
};

}  // namespace shard
