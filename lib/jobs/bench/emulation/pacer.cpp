// Implements Pacer with one lock around the emulator.
#include "jobs/bench/emulation/pacer.h"

namespace shard {

void RunClock::sleep_until(double time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, std::chrono::duration<double>(time - now()),
                                         [] { return false; });
}

void Pacer::deliver(std::size_t rank, std::uint64_t samples, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (samples > 0 && !stop.stop_requested()) {
    const std::optional<double> room = emulator_.room_at(rank);
    const double now = clock_.now();
    if (!room) {
      step_scheduled_.wait(lock, stop, [&] { return emulator_.room_at(rank).has_value(); });
    } else if (*room > now) {
      lock.unlock();
      clock_.sleep_until(*room, stop);
      lock.lock();
    } else {
      const std::uint64_t steps = emulator_.scheduled_steps();
      samples -= emulator_.deliver(rank, samples, now);
      if (emulator_.scheduled_steps() != steps) step_scheduled_.notify_all();
    }
  }
}

Activity Pacer::activity() const {
  const std::scoped_lock lock(mutex_);
  return emulator_.activity(clock_.now());
}

Emulation Pacer::report() const {
  const std::scoped_lock lock(mutex_);
  return emulator_.report(clock_.now());
}

}  // namespace shard
