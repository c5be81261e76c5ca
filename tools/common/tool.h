// Tool: what the three tools share: common options, signals, progress, errors and exit codes.
#pragma once

#include <shard/error.h>
#include <shard/runtime.h>

#include "common/command_line.h"
#include "common/progress_display.h"

namespace shard::cli {

inline constexpr int exit_done = 0;
inline constexpr int exit_bad_data = 1;
inline constexpr int exit_could_not_run = 2;
inline constexpr int exit_unproven = 3;
inline constexpr int exit_signal_base = 128;

void add_max_pixels(Command& command, std::uint64_t& max_pixels);

class Tool {
 public:
  Tool(const std::string& program, const std::string& description)
      : program_(program), command_line_(program, description) {}

  Command root() { return command_line_.root(); }
  /// Adds --threads, --io, --memory, --strict, --json and --quiet.
  void add_common_options(Command& command);
  /// Completes a subcommand with the common options, its examples and what it does.
  void add_action(Command& subcommand, const std::string& examples, std::function<void()> action);
  /// After parsing: calls the action of the subcommand that was named.
  void run_action() const;

  /// Parses the arguments, calls `body`, and returns its exit code or that of its failure.
  int run(int argc, const char* const* argv, const std::function<int()>& body);

  /// Calls a library job with progress shown, and with Ctrl-C turned into a clean stop.
  template <class Job, class Options>
  auto perform(Job job, const Options& options) {
    begin_job();
    auto result = job(options, runtime_);
    progress_.clear();
    return result;
  }

  /// Lets signals end the process again, before long output that follows a job.
  static void release_signals();

  [[nodiscard]] bool json() const { return json_; }
  [[nodiscard]] bool strict() const { return runtime_.strict; }
  [[nodiscard]] bool quiet() const { return quiet_; }
  /// Whether the command line has --memory.
  [[nodiscard]] bool has_memory() const { return has_memory_; }

 private:
  void begin_job();
  int fail(const Error& error);

  std::string program_;
  CommandLine command_line_;
  Runtime runtime_;
  ProgressDisplay progress_;
  std::vector<std::pair<Command, std::function<void()>>> actions_;
  bool json_ = false;
  bool quiet_ = false;
  bool has_memory_ = false;
};

}  // namespace shard::cli
