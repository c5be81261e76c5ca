// Implements Tool: handles signals, and reports a failure as text, JSON and an exit code.
#include "common/tool.h"

#include <malloc.h>
#include <unistd.h>

#include <csignal>

#include "base/message.h"
#include "base/threads/job.h"
#include "common/output.h"
#include "common/quantities.h"
#include "io/store/store.h"

namespace shard::cli {
namespace {

// NOLINTBEGIN(*-avoid-non-const-global-variables): all that a signal handler can reach
std::atomic<bool> stop_requested = false;
std::atomic<int> stop_signal = 0;
// NOLINTEND(*-avoid-non-const-global-variables)

constexpr std::array stop_signals{SIGINT, SIGTERM, SIGHUP};

void request_stop(int signal) {
  stop_signal = signal;
  stop_requested = true;
  stop_waiting_for_stores();
}

void catch_stop_signals() {
  for (const int signal : stop_signals) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;  // as under nohup
    action.sa_handler = request_stop;
    // A second Ctrl-C kills at once. Schedulers and `timeout` may repeat theirs without meaning to.
    action.sa_flags =
        SA_RESTART |
        (signal == SIGINT && isatty(STDIN_FILENO) != 0 ? static_cast<int>(SA_RESETHAND) : 0);
    sigaction(signal, &action, nullptr);
  }
}

/// glibc would hand each image's planes back to the kernel, and faulting them in again was a tenth
/// of resizing.
void keep_freed_memory() {
#ifdef M_TRIM_THRESHOLD
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 8 << 20);
#endif
}

int exit_code(ErrorKind kind) {
  // A request to a store fails, and is not tried again, after a signal.
  if (kind == ErrorKind::cancelled || (kind == ErrorKind::io && stop_requested))
    return exit_signal_base + stop_signal;
  return kind == ErrorKind::data ? exit_bad_data : exit_could_not_run;
}

/// Splits the message around the options that it mentions, so that a caller can respell them.
Json error_parts(const Error& error, const CommandLine& command_line) {
  const std::string text = error.what();
  Json parts = Json::array();
  std::size_t done = 0;
  for (const auto& [name, value, position, length] : error.options()) {
    if (position > done) parts.push_back({{"text", text.substr(done, position - done)}});
    const OptionKind kind = command_line.kind_of(name);
    parts.push_back({{"text", text.substr(position, length)},
                     {"option", name},
                     {"value", kind == OptionKind::flag ? Json(true) : Json(value)},
                     {"accepted", kind != OptionKind::absent}});
    done = position + length;
  }
  if (done < text.size()) parts.push_back({{"text", text.substr(done)}});
  return parts;
}

}  // namespace

void add_max_pixels(Command& command, std::uint64_t& max_pixels) {
  command.value("--max-pixels", "N", max_pixels, count_parser(1, std::uint64_t{1} << 40),
                "Treat an image with more than N pixels as an error (default: 268435456)");
}

void Tool::add_common_options(Command& command) {
  command.group("General options");
  command.value("--threads", "N", runtime_.threads, count_parser<unsigned>(0, Job::max_threads),
                "Number of CPU threads (default: one for each CPU that this process may use)");
  command.choice(
      "--io", runtime_.io,
      {{"auto", IoEngine::automatic}, {"uring", IoEngine::uring}, {"threads", IoEngine::threads}},
      "I/O engine: io_uring or a thread pool (default: auto)");
  command.value(
      "--memory", "SIZE", runtime_.memory_bytes,
      [this](const std::string& text) {
        has_memory_ = true;
        return parse_size(text);
      },
      "Memory budget (default: 1G, or half of the cgroup's memory limit if that is less)");
  command.flag("--strict", runtime_.strict, "Treat warnings as errors, and fail with exit code 1");
  command.flag("--json", json_, "Print the result as one JSON object");
  command.flag("-q,--quiet", quiet_,
               "Hide progress and the summary. Warnings and errors are still shown");
}

void Tool::add_action(Command& subcommand, const std::string& examples,
                      std::function<void()> action) {
  add_common_options(subcommand);
  subcommand.examples(examples);
  actions_.emplace_back(subcommand, std::move(action));
}

void Tool::run_action() const {
  for (const auto& [subcommand, action] : actions_) {
    if (subcommand.chosen()) action();
  }
}

void Tool::release_signals() {
  for (const int signal : stop_signals) {
    if (std::signal(signal, SIG_DFL) == SIG_IGN) std::ignore = std::signal(signal, SIG_IGN);
  }
}

void Tool::begin_job() {
  catch_stop_signals();
  keep_freed_memory();
  runtime_.cancel = &stop_requested;
  if (!quiet_)
    runtime_.on_progress = [this](const Progress& progress) { progress_.show(progress); };
}

int Tool::run(int argc, const char* const* argv, const std::function<int()>& body) {
  std::signal(SIGXFSZ, SIG_IGN);  // so that a size limit fails the write, which we can explain
  // With --json, even an error in the other arguments must be reported as JSON.
  json_ = std::find(argv, argv + argc, std::string_view("--json")) != argv + argc;
  try {
    const int code = command_line_.parse(argc, argv) ? body() : exit_done;
    flush_output();
    return code;
  } catch (const Error& error) {
    return fail(error);
  } catch (const std::bad_alloc&) {
    return fail(make_error(ErrorKind::io, {},
                           message("out of memory. Use a lower value for <memory> or <threads>")));
  } catch (const std::exception& error) {
    return fail({ErrorKind::io, {}, error.what()});
  }
}

int Tool::fail(const Error& error) {
  progress_.clear();
  print_line(program_ + ": " + error.what(), stderr);
  if (json_) {
    Json report = {{"ok", false}};
    add_error(report, error);
    if (!error.options().empty()) report["error_parts"] = error_parts(error, command_line_);
    // Unchecked: the failure being reported may be that of standard output itself.
    std::puts(encode(std::move(report)).c_str());
  }
  return exit_code(error.kind());
}

}  // namespace shard::cli
