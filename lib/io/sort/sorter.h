// Sorter: an external sort of byte strings, in bounded memory.
#pragma once

#include <deque>
#include <functional>
#include <future>
#include <mutex>

#include "base/threads/job.h"
#include "base/threads/thread_pool.h"
#include "io/record_file.h"
#include "io/sort/sort_buffer.h"

namespace shard {

/// Spills sorted runs to an unnamed file. Sorting, spilling and merging run in the background,
/// because the caller is often a serial stage.
class Sorter {
 public:
  Sorter(Job& job, Path scratch_folder, std::size_t memory_bytes);

  /// Thread-safe.
  void add(std::string_view record);
  /// Adds records that were joined by put_text(), taking the lock once. Thread-safe.
  void add_all(std::string_view records);

  /// Visits all records in byte order, and frees the memory. Call it once, after all adding.
  void drain(const std::function<void(std::string_view)>& visit);

 private:
  class Merge;

  struct SpilledRun {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
  };

  void store(std::string_view record);
  void start_sorting();
  Buffer make_room(std::size_t bytes);
  void spill_all();
  Buffer spill(SortBuffer buffer);
  Merge merge_runs(std::size_t count);
  void reduce_runs();

  Job& job_;
  Path scratch_folder_;
  std::size_t memory_bytes_;

  std::mutex file_mutex_;
  std::optional<RecordFile> file_;
  std::deque<SpilledRun> runs_;

  std::mutex mutex_;
  SortBuffer filling_;
  std::uint64_t added_bytes_ = 0;
  std::size_t held_bytes_ = 0;
  bool has_overflowed_ = false;

  std::vector<std::future<SortBuffer>> sorting_;
  std::deque<std::future<Buffer>> spilling_;
  ThreadPool pool_;  // last: joined before the rest is destroyed
};

}  // namespace shard
