// Request: one read or write, as a state machine that every engine drives.
// Retries, short counts and refused flags are handled here, so that all engines treat them alike.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <span>

#include "io/file.h"

namespace shard {

class Request {
 public:
  /// The system call to make next, or `fetch` for a read from a store.
  enum class Step : std::uint8_t { open, read, write, restamp, close, fetch, done };

  /// Reads until `wanted` bytes have come or the file ends. `into` may be longer than `wanted`,
  /// to round a direct read up, or to notice that a file has grown.
  static Request read(int file, std::uint64_t offset, std::span<std::byte> into,
                      std::size_t wanted);
  /// Opens `path` below `folder`, reads as above and closes it. O_DIRECT and O_NOATIME in
  /// `open_flags` are dropped where they are refused. `path` must outlive the request.
  static Request read_file(int folder, const char* path, int open_flags, std::uint64_t offset,
                           std::span<std::byte> into, std::size_t wanted);
  /// The same two for a File, which may be remote, and must outlive the request.
  static Request read(const File& file, std::uint64_t offset, std::span<std::byte> into,
                      std::size_t wanted);
  static Request read_file(const File& folder, const char* path, int open_flags,
                           std::uint64_t offset, std::span<std::byte> into, std::size_t wanted);
  static Request write(int file, std::uint64_t offset, std::span<std::byte> from);

  /// Makes a read also fetch its file's stamp at the end, to show whether the file changed.
  [[nodiscard]] Request stamped() &&;

  [[nodiscard]] const FileStamp& stamp() const { return stamp_; }
  [[nodiscard]] std::size_t wanted() const { return wanted_; }
  [[nodiscard]] std::size_t transferred() const { return done_; }
  /// 0, or the errno that ended the request.
  [[nodiscard]] int error() const { return error_; }
  /// For a read that has an error().
  [[noreturn]] void throw_error(const Path& name) const;

  // For engines: the next call and its arguments.
  [[nodiscard]] Step step() const { return step_; }
  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] const char* path() const { return path_; }
  [[nodiscard]] int open_flags() const { return open_flags_; }
  [[nodiscard]] std::uint64_t offset() const { return offset_ + done_; }
  [[nodiscard]] std::span<std::byte> rest() const;
  /// Takes the call's result: a descriptor, a count, or a negated errno.
  void advance(long result);
  /// For the step `restamp`, call this before advance().
  void set_stamp(const FileStamp& stamp) { stamp_ = stamp; }

  /// For the step `fetch`. Any thread may call `on_done`.
  void start_fetch(std::function<void()> on_done);

  /// Make the next call, or all remaining calls, on this thread.
  void step_blocking() { advance(call()); }
  void run_blocking() {
    while (step_ != Step::done) step_blocking();
  }

 private:
  long call();
  void opened(long result);
  void transferred_some(long result);
  bool worth_retrying(int error);
  bool fall_back_to_cache();
  void end(int error);

  Step step_ = Step::done;
  bool fell_back_ = false;
  bool wants_stamp_ = false;
  std::uint8_t retries_ = 0;
  int descriptor_ = -1;
  int open_flags_ = 0;
  int error_ = 0;
  const char* path_ = nullptr;
  std::uint64_t offset_ = 0;
  std::span<std::byte> memory_;
  std::size_t wanted_ = 0;
  std::size_t done_ = 0;
  FileStamp stamp_;
  const RemoteFile* remote_ = nullptr;
  std::exception_ptr failure_;  ///< Of a fetch.
};

}  // namespace shard
