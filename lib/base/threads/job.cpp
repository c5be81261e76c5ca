#include "base/threads/job.h"

#include <fmt/format.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <shard/error.h>

#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/message.h"
#include "base/threads/cpus.h"
#include "base/threads/thread_pool.h"

namespace shard {
namespace {

/// Calls `work` with each number below `count`, in ranges of about `grain` for each free thread.
template <class Partitioner>
void share(std::size_t count, std::size_t grain, const std::function<void(std::size_t)>& work) {
#ifdef __SANITIZE_THREAD__
  // ThreadSanitizer cannot see into oneTBB's library, and would take all of its tasks for races.
  const std::size_t threads = std::is_same_v<Partitioner, tbb::simple_partitioner> ? count : 3;
  ThreadPool pool({.max_threads = threads});
  for (std::size_t first = 0; first < count; first += grain) {
    pool.add([&, first] {
      for (std::size_t i = first; i < std::min(first + grain, count); ++i) work(i);
    });
  }
  pool.wait();
#else
  using Range = tbb::blocked_range<std::size_t>;
  const auto run_range = [&](const Range& range) {
    for (std::size_t i = range.begin(); i != range.end(); ++i) work(i);
  };
  tbb::parallel_for(Range(0, count, grain), run_range, Partitioner());
#endif
}

}  // namespace

std::string_view version() { return SHARD_VERSION; }

class Job::Workers {
 public:
  explicit Workers(unsigned threads) {
    // The limit is the whole process's, so it is only ever raised: oneTBB starts no more threads
    // than there are cores unless told to.
    if (static_cast<int>(threads) > tbb::info::default_concurrency()) {
      limit_.emplace(tbb::global_control::max_allowed_parallelism, threads);
    }
    arena_.initialize(static_cast<int>(threads));
  }

  void run(const std::function<void()>& work) { arena_.execute(work); }

 private:
  std::optional<tbb::global_control> limit_;
  tbb::task_arena arena_;
};

class Job::Meter {
 public:
  explicit Meter(const std::function<void(const Progress&)>& report) {
    if (report) ticker_ = std::jthread([&](const std::stop_token& stop) { tick(report, stop); });
  }

  void begin_step(std::string_view name, std::uint64_t total_bytes, double total_seconds) {
    const std::scoped_lock lock(mutex_);
    seconds_[step_] += clock_.seconds();
    step_ = name;
    total_bytes_ = total_bytes;
    total_seconds_ = total_seconds;
    items_ = 0;
    bytes_ = 0;
    clock_.lap();
  }

  void advance(std::uint64_t items, std::uint64_t bytes) {
    items_.fetch_add(items, std::memory_order_relaxed);
    bytes_.fetch_add(bytes, std::memory_order_relaxed);
  }

  std::map<std::string, double> seconds_by_step() {
    const std::scoped_lock lock(mutex_);
    std::map<std::string, double> seconds(seconds_.begin(), seconds_.end());
    seconds[std::string(step_)] += clock_.seconds();
    seconds.erase("");
    return seconds;
  }

 private:
  void tick(const std::function<void(const Progress&)>& report, const std::stop_token& stop) {
    std::condition_variable_any timer;
    std::unique_lock lock(mutex_);
    while (!timer.wait_for(lock, stop, std::chrono::milliseconds(100),
                           [&] { return stop.stop_requested(); })) {
      if (!step_.empty())
        report({step_, items_, bytes_, total_bytes_, clock_.seconds(), total_seconds_});
    }
  }

  std::mutex mutex_;
  std::string_view step_;
  std::map<std::string_view, double> seconds_;
  std::uint64_t total_bytes_ = 0;
  double total_seconds_ = 0;
  std::atomic<std::uint64_t> items_ = 0;
  std::atomic<std::uint64_t> bytes_ = 0;
  Stopwatch clock_;
  std::jthread ticker_;
};

Job::Job(const Runtime& runtime)
    : runtime_(runtime), threads_(runtime.threads != 0 ? runtime.threads : usable_cpus()) {
  require_usage(runtime.threads <= max_threads, "<threads> may be at most {}", max_threads);
  require_usage(runtime.memory_bytes >= min_memory_bytes, "<memory> must be at least {}M",
                min_memory_bytes >> 20);
  workers_ = std::make_unique<Workers>(threads_);
  meter_ = std::make_unique<Meter>(runtime.on_progress);
}

Job::~Job() = default;

void Job::run(const std::function<void()>& work) { workers_->run(work); }

void Job::run_workers(std::size_t lanes, const std::function<void()>& lane) {
  std::exception_ptr first_failure;
  const auto guarded = [&](std::size_t) {
    try {
      lane();
    } catch (...) {
      if (!failed_.exchange(true)) first_failure = std::current_exception();
    }
  };
  if (active_runs_++ == 0) failed_ = false;  // the caller has dealt with any earlier failure
  run([&] { share<tbb::simple_partitioner>(lanes, 1, guarded); });
  --active_runs_;
  if (first_failure) std::rethrow_exception(first_failure);
}

void Job::run_each(std::size_t lanes, std::size_t count,
                   const std::function<void(std::size_t)>& work) {
  WorkCounter tickets(count);
  run_workers(std::min(lanes, count), [&] {
    while (const auto number = tickets.next()) {
      checkpoint();
      work(*number);
    }
  });
}

void Job::checkpoint() const {
  if (failed_ || (runtime_.cancel != nullptr && *runtime_.cancel)) {
    throw Error(ErrorKind::cancelled, {}, "interrupted");
  }
}

void Job::begin_step(std::string_view name, std::uint64_t total_bytes, double total_seconds) {
  meter_->begin_step(name, total_bytes, total_seconds);
}

void Job::advance(std::uint64_t items, std::uint64_t bytes) { meter_->advance(items, bytes); }

std::map<std::string, double> Job::seconds_by_step() const { return meter_->seconds_by_step(); }

void parallel_each(std::size_t count, std::size_t grain,
                   const std::function<void(std::size_t)>& work) {
  if (count <= grain) {
    for (std::size_t i = 0; i < count; ++i) work(i);
    return;
  }
  // Isolated, or a lane that waits here could pick up another whole lane.
  tbb::this_task_arena::isolate([&] { share<tbb::auto_partitioner>(count, grain, work); });
}

}  // namespace shard
