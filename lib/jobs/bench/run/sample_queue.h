// SampleQueue: carries samples from the read workers to the decode workers, bounded in bytes.
#pragma once

#include <condition_variable>
#include <deque>
#include <stop_token>

#include "jobs/bench/run/held_sample.h"

namespace shard {

/// Thread-safe. Every wait ends when `stop` is requested.
class SampleQueue {
 public:
  SampleQueue(std::uint64_t capacity_bytes, std::size_t readers)
      : capacity_bytes_(capacity_bytes), readers_(readers) {}

  /// Empties `samples`.
  void push(std::vector<HeldSample>& samples, const std::stop_token& stop) {
    if (samples.empty()) return;
    std::unique_lock lock(mutex_);
    has_room_.wait(lock, stop, [&] { return bytes_ < capacity_bytes_; });
    for (HeldSample& sample : samples) {
      if (stop.stop_requested()) break;
      bytes_ += sample.memory_bytes();
      samples_.push_back(std::move(sample));
    }
    lock.unlock();
    has_samples_.notify_one();
    samples.clear();
  }

  void reader_done() {
    const std::scoped_lock lock(mutex_);
    if (--readers_ == 0) has_samples_.notify_all();
  }

  /// Waits for samples, and takes up to about `bytes` of them. Returns none only at the end.
  std::vector<HeldSample> pop(std::uint64_t bytes, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    has_samples_.wait(lock, stop, [&] { return !samples_.empty() || readers_ == 0; });
    return stop.stop_requested() ? std::vector<HeldSample>() : take(bytes);
  }

  /// Like pop(), but returns none instead of waiting.
  std::vector<HeldSample> try_pop(std::uint64_t bytes) {
    const std::scoped_lock lock(mutex_);
    return take(bytes);
  }

 private:
  std::vector<HeldSample> take(std::uint64_t bytes) {
    std::vector<HeldSample> taken;
    const std::uint64_t before = bytes_;
    for (; !samples_.empty() && before - bytes_ < bytes; samples_.pop_front()) {
      bytes_ -= samples_.front().memory_bytes();
      taken.push_back(std::move(samples_.front()));
    }
    // Each thread wakes the next: on a large node, waking all would cost more than the work.
    if (!samples_.empty()) has_samples_.notify_one();
    if (bytes_ < capacity_bytes_) has_room_.notify_one();
    return taken;
  }

  std::uint64_t capacity_bytes_;
  std::mutex mutex_;
  std::condition_variable_any has_room_;
  std::condition_variable_any has_samples_;
  std::size_t readers_;
  std::deque<HeldSample> samples_;
  std::uint64_t bytes_ = 0;
};

}  // namespace shard
