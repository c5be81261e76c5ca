#pragma once

#include "io/sort/sorter.h"
#include "reader/scan/shard_parser.h"

namespace shard {

/// Finds keys that occur twice anywhere in a set of shards, in bounded memory.
class DuplicateKeyFinder {
 public:
  /// One thread's share of the adding.
  class KeyBuffer {
   public:
    explicit KeyBuffer(DuplicateKeyFinder& census) : census_(census) {}
    void add(std::size_t shard, const ScannedSample& sample);
    /// Adds those samples of another part's shard that are for `part` to compare.
    void add_share(std::size_t shard, const Index& index, Part part);
    /// To be called after the last add().
    void flush();

   private:
    void begin(std::size_t shard, std::string_view key, std::uint64_t offset);
    void end();

    DuplicateKeyFinder& census_;
    std::string record_;
    std::string records_;
  };

  DuplicateKeyFinder(Job& job, const ShardSet& set, std::size_t memory_bytes)
      : job_(job), set_(set), records_(job, temporary_folder(), memory_bytes) {}

  /// Each key has one part that looks for it in all indexes, so no repeat escapes every part.
  void add_other_parts(std::size_t lanes, Part part, FindingLog& findings);
  /// To be called once, after every clerk has flushed.
  void report(FindingLog& findings);

 private:
  /// Those of other parts are numbered after our own.
  [[nodiscard]] const ShardFile& shard(std::size_t number) const;

  Job& job_;
  const ShardSet& set_;
  Sorter records_;
};

}  // namespace shard
