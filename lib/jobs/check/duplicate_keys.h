// DuplicateKeyFinder: finds keys that occur twice anywhere in a set of shards, in bounded memory.
#pragma once

#include "io/sort/sorter.h"
#include "reader/scan/shard_parser.h"

namespace shard {

class DuplicateKeyFinder {
 public:
  /// Batches one thread's keys, so that the sorter's lock is taken rarely.
  class KeyBuffer {
   public:
    explicit KeyBuffer(DuplicateKeyFinder& key_finder) : finder_(key_finder) {}
    void add(std::size_t shard, std::string_view key, std::uint64_t offset,
             std::span<const std::string_view> fields);
    /// Call after the last add().
    void flush();

   private:
    DuplicateKeyFinder& finder_;
    std::string record_;
    std::string records_;
  };

  DuplicateKeyFinder(Job& job, const ShardSet& set, std::size_t memory_bytes)
      : job_(job), set_(set), records_(job, temporary_folder(), memory_bytes) {}

  /// Adds this part's share of the keys in other parts' indexes. Each key belongs to one part, so
  /// the parts together find every repeat.
  void add_other_parts(std::size_t workers, Part part, FindingLog& findings);
  /// Call once, after every KeyBuffer is flushed.
  void report(FindingLog& findings);

 private:
  /// The shards of other parts are numbered after this part's.
  [[nodiscard]] const ShardFile& shard(std::size_t number) const;

  Job& job_;
  const ShardSet& set_;
  Sorter records_;
};

}  // namespace shard
