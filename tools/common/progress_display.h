#pragma once

#include <shard/runtime.h>

#include <mutex>
#include <string>

namespace shard::cli {

/// Shows progress on standard error: a bar that redraws itself on a terminal, and a plain line
/// every few seconds in a log. Thread-safe.
class ProgressDisplay {
 public:
  ProgressDisplay();

  void show(const Progress& progress);
  /// Takes the bar off the screen, so that other output starts on a clean line.
  void clear();

 private:
  bool on_terminal_;
  std::mutex mutex_;
  bool bar_showing_ = false;
  std::string logged_step_;
  double logged_seconds_ = 0;
};

}  // namespace shard::cli
