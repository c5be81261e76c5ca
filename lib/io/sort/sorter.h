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

/// Sorts any number of byte strings in bounded memory, spilling sorted runs to a nameless file.
/// Sorting, spilling and merging go on beside the caller, whose own work is often a serial stage.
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
  class Merge;

  struct Run {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
  };

  void store(std::string_view record);
  void hand_over();
  Buffer make_room(std::size_t bytes);
  void spill_all();
  Buffer spill(SortBuffer pile);
  Merge merge_runs(std::size_t count);
  void thin_out_runs();

  Job& job_;
  Path scratch_folder_;
  std::size_t memory_bytes_;

  std::mutex file_mutex_;
  std::optional<RecordFile> file_;
  std::deque<Run> runs_;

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
