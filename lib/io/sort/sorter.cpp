// Implements Sorter: fills and sorts buffers, spills them as runs, and merges those with a heap.
#include "io/sort/sorter.h"

#include <algorithm>
#include <utility>

namespace shard {
namespace {

constexpr std::size_t min_buffer_bytes = 1 << 20;
constexpr std::size_t max_batch_bytes = 256 << 10;
constexpr std::size_t max_read_bytes = 256 << 10;

}  // namespace

/// Merges sorted buffers and runs into one sequence.
class Sorter::Merge {
 public:
  void add(SortBuffer buffer) {
    add([buffer = std::make_shared<SortBuffer>(std::move(buffer)),
         number = std::size_t{0}]() mutable {
      return number < buffer->count() ? std::optional((*buffer)[number++]) : std::nullopt;
    });
  }

  void add(RecordFile::RangeReader run) {
    add([run = std::move(run)]() mutable { return run.next(); });
  }

  /// The next records, of about `bytes` in all, joined by put_text(). Empty at the end.
  std::string take(std::size_t bytes) {
    std::string batch;
    if (!heads_.empty()) batch.reserve(bytes + page_bytes);
    while (!heads_.empty() && batch.size() < bytes) {
      MergeHead& least = heads_.front();
      put_text(batch, least.record);
      if (!least.advance()) {
        least = heads_.back();
        heads_.pop_back();
      }
      sift_down();
    }
    return batch;
  }

 private:
  using NextRecord = std::function<std::optional<std::string_view>()>;

  struct MergeHead {
    NextRecord* input;
    std::uint64_t prefix = 0;
    std::string_view record;

    bool advance() {
      const std::optional<std::string_view> next = (*input)();
      record = next.value_or("");
      prefix = sort_prefix(record);
      return next.has_value();
    }
    bool operator>(const MergeHead& other) const {
      return prefix != other.prefix ? prefix > other.prefix : record > other.record;
    }
  };

  void add(NextRecord input) {
    MergeHead head{&inputs_.emplace_back(std::move(input))};
    if (!head.advance()) return;
    heads_.push_back(head);
    std::ranges::push_heap(heads_, [](const MergeHead& a, const MergeHead& b) { return a > b; });
  }

  /// Unlike a pop and a push, this returns at once while one input stays ahead, as in a listing.
  void sift_down() {
    for (std::size_t at = 0, child = 1; child < heads_.size(); at = child, child = (2 * at) + 1) {
      if (child + 1 < heads_.size() && heads_[child] > heads_[child + 1]) ++child;
      if (!(heads_[at] > heads_[child])) return;
      std::swap(heads_[at], heads_[child]);
    }
  }

  std::deque<NextRecord> inputs_;
  std::vector<MergeHead> heads_;  ///< A heap, with the least first.
};

Sorter::Sorter(Job& job, Path scratch_folder, std::size_t memory_bytes)
    : job_(job),
      scratch_folder_(std::move(scratch_folder)),
      memory_bytes_(memory_bytes),
      // Not the job's own threads, all of which may be waiting here.
      pool_({.max_threads = job.threads() > 1 ? 2 * job.threads() : 0}) {}

void Sorter::add(std::string_view record) {
  const std::scoped_lock lock(mutex_);
  store(record);
}

void Sorter::add_all(std::string_view records) {
  const std::scoped_lock lock(mutex_);
  for (ByteReader reader(records); !reader.empty();) store(reader.get_text());
}

void Sorter::store(std::string_view record) {
  if (!filling_.has_room_for(record)) {
    start_sorting();
    // Buffers grow with the total, so that there are few of them and yet the last sorts quickly.
    const std::size_t limit = memory_bytes_ / std::clamp(job_.threads(), 4U, 8U);
    const std::size_t bytes = std::min(std::max(added_bytes_ / 8, min_buffer_bytes), limit);
    filling_ =
        SortBuffer(make_room(round_up(std::max(bytes, SortBuffer::cost_of(record)), page_bytes)));
    added_bytes_ += filling_.buffer_bytes();
  }
  filling_.add(record);
}

void Sorter::start_sorting() {
  if (filling_.count() == 0) return;
  sorting_.push_back(pool_.submit([full = std::exchange(filling_, {})]() mutable {
    full.sort();
    return std::move(full);
  }));
}

Buffer Sorter::make_room(std::size_t bytes) {
  while (held_bytes_ + bytes > memory_bytes_ && !(sorting_.empty() && spilling_.empty())) {
    spill_all();
    std::future<Buffer> oldest = std::move(spilling_.front());
    spilling_.pop_front();
    Buffer freed = oldest.get();
    if (freed.size() == bytes) return freed;
    held_bytes_ -= freed.size();
  }
  held_bytes_ += bytes;
  return Buffer(bytes);
}

void Sorter::spill_all() {
  has_overflowed_ = true;
  for (std::future<SortBuffer>& sorted : std::exchange(sorting_, {})) {
    spilling_.push_back(
        pool_.submit([this, sorted = std::move(sorted)]() mutable { return spill(sorted.get()); }));
  }
}

Buffer Sorter::spill(SortBuffer buffer) {
  const std::scoped_lock lock(file_mutex_);
  job_.checkpoint();
  RecordFile& file = file_ ? *file_ : file_.emplace(File::temporary(scratch_folder_));
  const std::uint64_t begin = file.size();
  for (std::size_t i = 0; i < buffer.count(); ++i) file.append(buffer[i]);
  file.flush();
  runs_.push_back({begin, file.size()});
  return std::move(buffer).release();
}

/// Removes the first `count` runs and merges them. Their read buffers get half of the memory.
Sorter::Merge Sorter::merge_runs(std::size_t count) {
  Merge merge;
  for (std::size_t i = 0; file_ && i < count; ++i, runs_.pop_front()) {
    merge.add(
        RecordFile::RangeReader(*file_, runs_.front().begin, runs_.front().end,
                                std::clamp(memory_bytes_ / 2 / count, page_bytes, max_read_bytes)));
  }
  return merge;
}

/// Merges runs into longer ones, until each can have a page of memory.
void Sorter::reduce_runs() {
  const std::size_t limit = std::max<std::size_t>(memory_bytes_ / 2 / page_bytes, 2);
  while (file_ && runs_.size() > limit) {
    Merge merge = merge_runs(std::min(limit, runs_.size() - limit + 1));
    const std::uint64_t begin = file_->size();
    for (std::string batch; !(batch = merge.take(max_read_bytes)).empty();) {
      job_.checkpoint();
      for (ByteReader reader(batch); !reader.empty();) file_->append(reader.get_text());
    }
    file_->flush();
    runs_.push_back({begin, file_->size()});
  }
}

void Sorter::drain(const std::function<void(std::string_view)>& visit) {
  filling_.sort();
  if (has_overflowed_) spill_all();
  for (; !spilling_.empty(); spilling_.pop_front()) spilling_.front().get();
  reduce_runs();
  Merge merge = merge_runs(runs_.size());
  for (std::future<SortBuffer>& sorted : std::exchange(sorting_, {})) merge.add(sorted.get());
  merge.add(std::exchange(filling_, {}));

  const auto take = [&] {
    return merge.take(std::clamp(memory_bytes_ / 16, page_bytes, max_batch_bytes));
  };
  ThreadPool merger({.max_threads = job_.threads() > 1 ? 1U : 0U});  // joined before `merge` ends
  for (std::string batch = take(); !batch.empty();) {
    job_.checkpoint();
    std::future<std::string> next = merger.submit(take);
    for (ByteReader reader(batch); !reader.empty();) visit(reader.get_text());
    batch = next.get();
  }
  file_.reset();
}

}  // namespace shard
