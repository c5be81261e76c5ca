// FailingSystem: a fake operating system whose calls fail as a script says.
#pragma once

#include <atomic>
#include <functional>

#include "io/system.h"

namespace shard::test {

/// Numbers all calls from 0. It syncs nothing, to be quick.
class FailingSystem final : public System {
 public:
  /// Gives the errno for the call of that number, or 0.
  using Script = std::function<int(std::uint64_t)>;

  /// With `short_counts`, every read and write moves only some of its bytes.
  explicit FailingSystem(Script script = {}, bool short_counts = false)
      : script_(std::move(script)), short_counts_(short_counts) {}

  [[nodiscard]] bool has_failed() const { return has_failed_; }

  long open(int folder, const char* path, int flags) override {
    return unless_failing([&] { return System::open(folder, path, flags); });
  }
  long examine(int folder, const char* path, FileStatus& status) override {
    return unless_failing([&] { return System::examine(folder, path, status); });
  }
  long restamp(int file, FileStamp& stamp) override {
    return unless_failing([&] { return System::restamp(file, stamp); });
  }
  long list(int folder, std::span<char> into) override {
    return unless_failing([&] { return System::list(folder, into); });
  }
  long read(int file, std::uint64_t offset, std::span<std::byte> into) override {
    return unless_failing([&] { return System::read(file, offset, share_of(into)); });
  }
  long write(int file, std::uint64_t offset, Bytes bytes) override {
    return unless_failing([&] { return System::write(file, offset, share_of(bytes)); });
  }
  long truncate(int file, std::uint64_t bytes) override {
    return unless_failing([&] { return System::truncate(file, bytes); });
  }
  long sync(int /*file*/) override {
    return unless_failing([] { return 0L; });
  }
  long sync_folder(int folder) override { return sync(folder); }
  long make_folder(const char* path) override {
    return unless_failing([&] { return System::make_folder(path); });
  }
  long rename(const char* from, const char* to) override {
    return unless_failing([&] { return System::rename(from, to); });
  }
  long remove(const char* path) override {
    return unless_failing([&] { return System::remove(path); });
  }

 private:
  long unless_failing(const std::function<long()>& call) {
    const std::uint64_t number = calls_++;
    const int error = script_ ? script_(number) : 0;
    if (error == 0) return call();
    has_failed_ = true;
    return -error;
  }

  template <class Byte>
  [[nodiscard]] std::span<Byte> share_of(std::span<Byte> bytes) const {
    return short_counts_ && !bytes.empty() ? bytes.first(1 + (calls_ * 7919 % bytes.size() / 2))
                                           : bytes;
  }

  Script script_;
  bool short_counts_;
  std::atomic<std::uint64_t> calls_ = 0;
  std::atomic<bool> has_failed_ = false;
};

}  // namespace shard::test
