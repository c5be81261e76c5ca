// A library for LD_PRELOAD that prints every thread's stack when a process crashes or is aborted,
// since GPU hosts often have no debugger. `addr2line -Cfe PROGRAM OFFSET` names the functions.
#include <dirent.h>
#include <execinfo.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <charconv>
#include <csignal>
#include <cstdio>
#include <string_view>

namespace {

constexpr int stack_request = SIGUSR2;
constexpr int patience_milliseconds = 100;

// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables): for the signal handlers
std::atomic<bool> is_dying = false;
std::atomic<int> stacks_printed = 0;
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

void say(std::string_view text) {
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, text.data(), text.size());
}

void print_stack(int /*signal*/) {
  std::array<void*, 40> frames{};
  backtrace_symbols_fd(frames.data(), backtrace(frames.data(), frames.size()), STDERR_FILENO);
  ++stacks_printed;
}

void ask_for_stack(std::string_view name) {
  long thread = 0;
  std::from_chars(name.begin(), name.end(), thread);
  if (thread == 0 || thread == syscall(SYS_gettid)) return;
  say("--- another thread\n");
  const int before = stacks_printed;
  syscall(SYS_tgkill, getpid(), thread, stack_request);
  for (int i = 0; i < patience_milliseconds && stacks_printed == before; ++i) usleep(1000);
}

/// Allocates nothing, since the crash may have been in malloc().
void print_stacks_and_die(int number) {
  // timeout(1) signals the process, and then its group.
  while (is_dying.exchange(true)) pause();
  say("--- the thread that got the signal\n");
  print_stack(number);
  std::signal(stack_request, print_stack);
  const int threads = open("/proc/self/task", O_RDONLY | O_CLOEXEC);
  alignas(dirent64) std::array<char, 1024> entries{};
  for (long bytes = 0; (bytes = syscall(SYS_getdents64, threads, entries.data(), 1024)) > 0;) {
    for (const char* next = entries.data(); next < entries.data() + bytes;) {
      const auto* const entry = reinterpret_cast<const dirent64*>(next);
      ask_for_stack(static_cast<const char*>(entry->d_name));
      next += entry->d_reclen;
    }
  }
  std::signal(number, SIG_DFL);
  std::raise(number);
}

[[gnu::constructor]] void install() {
  void* frame = nullptr;
  backtrace(&frame, 1);  // the first call loads a library
  // Otherwise a crash would lose the last output.
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  for (const int number : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV})
    std::signal(number, print_stacks_and_die);
}

}  // namespace
