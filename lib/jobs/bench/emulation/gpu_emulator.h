#pragma once

#include <shard/replay.h>

#include <deque>
#include <map>

namespace shard {

/// How long the accelerators have computed, and how long it is since their first step began.
struct Activity {
  double busy_seconds = 0;
  double seconds = 0;
};

/// Emulated accelerators. A step begins when the last has ended and every rank has a batch.
///
/// Steps are worked out from the times at which samples came; nothing sleeps through them. So a
/// thread that wakes late on a busy node cannot pass for a stall. Times must never go back.
class GpuEmulator {
 public:
  explicit GpuEmulator(const Balance& balance);

  /// The time from which a rank's queue has room. Nothing while that depends on other ranks.
  [[nodiscard]] std::optional<double> room_at(std::size_t rank) const;
  /// Only once there is room. Takes up to the end of the rank's batch, and returns how many.
  std::uint64_t deliver(std::size_t rank, std::uint64_t samples, double now);

  [[nodiscard]] std::uint64_t steps_fixed() const { return steps_; }
  [[nodiscard]] Activity activity(double now) const;
  [[nodiscard]] Emulation report(double now) const;

 private:
  /// Counts in steps of 1%, so that its size does not grow with the run.
  class Stalls {
   public:
    void add(double seconds);
    [[nodiscard]] double percentile(double share) const;
    [[nodiscard]] double worst() const { return worst_; }

   private:
    std::map<int, std::uint64_t> counts_;
    std::uint64_t total_ = 0;
    double worst_ = 0;
  };

  void fix_step(std::size_t last_rank, double now);

  std::uint64_t batch_;
  double step_seconds_;
  std::uint64_t prefetch_;
  std::vector<std::uint64_t> delivered_;
  std::size_t ranks_behind_;  ///< That lack the batch for the next step to be fixed.
  std::uint64_t steps_ = 0;   ///< Whose start is known. It may lie ahead.
  std::deque<double> latest_starts_;
  double first_start_ = 0;
  double last_end_ = 0;
  Stalls stalls_;
  std::vector<double> stall_seconds_by_rank_;
};

}  // namespace shard
