#pragma once

#include "io/sorter.h"
#include "verify/walk.h"

namespace shard {

/// Finds keys that occur twice anywhere in a set of shards, in bounded memory.
class KeyCensus {
 public:
  /// One thread's share of the adding.
  class Clerk {
   public:
    explicit Clerk(KeyCensus& census) : census_(census) {}
    void add(std::size_t shard, const SeenSample& sample);
    /// To be called after the last add().
    void flush();

   private:
    KeyCensus& census_;
    std::string record_;
    std::string records_;
  };

  KeyCensus(Job& job, const ShardSet& set)
      : set_(set), records_(job, temporary_folder(), job.memory_bytes() / 2) {}

  /// To be called once, after every clerk has flushed.
  void report(FindingLog& findings);

 private:
  const ShardSet& set_;
  Sorter records_;
};

}  // namespace shard
