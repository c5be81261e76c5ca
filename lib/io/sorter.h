#pragma once

#include <functional>
#include <mutex>
#include <string_view>
#include <vector>

#include "core/buffer.h"
#include "core/job.h"
#include "io/record_file.h"

namespace shard {

/// Sorts any number of byte strings in bounded memory, spilling sorted runs to a nameless file.
class Sorter {
 public:
  Sorter(Job& job, Path scratch_folder, std::size_t memory_bytes);

  /// Thread-safe.
  void add(std::string_view record);
  /// Adds records that were joined by put_text(), taking the lock once. Thread-safe.
  void add_all(std::string_view records);

  /// Visits all records in byte order and frees the memory. To be called once, after all adding.
  void drain(const std::function<void(std::string_view)>& visit);

 private:
  struct Entry {
    std::uint64_t prefix;  ///< The first bytes, which settle most comparisons without a cache miss.
    const char* record;    ///< After its 32-bit length.
  };

  void store(std::string_view record);
  void drain_memory(const std::function<void(std::string_view)>& visit);
  void spill();
  void merge(const std::function<void(std::string_view)>& visit);

  Job& job_;
  Path scratch_folder_;
  std::size_t memory_bytes_;
  std::mutex mutex_;
  std::vector<Buffer> chunks_;
  std::span<std::byte> room_;  ///< What is free of the last chunk.
  std::size_t used_bytes_ = 0;
  std::vector<Entry> entries_;
  std::optional<RecordFile> runs_;
  std::vector<std::uint64_t> run_ends_;
};

}  // namespace shard
