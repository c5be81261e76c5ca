// Spools: scratch files for archive members that cannot be read in place. Thread-safe.
#pragma once

#include <condition_variable>

#include "base/threads/job.h"
#include "io/file_range.h"
#include "source/files/containers.h"

namespace shard::archive {

/// There is one spool for each decompressing thread, however many archives there are.
class Spools {
 public:
  struct Spool {
    std::shared_ptr<const File> file;
    std::uint32_t container = 0;
    std::uint64_t size = 0;
  };

  /// Exclusive use of one spool. Construction waits for a free one. Every call may throw Error.
  class SpoolWriter {
   public:
    SpoolWriter(Spools& spools, Path archive);
    SpoolWriter(const SpoolWriter&) = delete;
    SpoolWriter& operator=(const SpoolWriter&) = delete;
    ~SpoolWriter();

    [[nodiscard]] const Spool& spool() const { return spool_; }
    /// Throws now if `bytes` more would exceed the allowance or the free space.
    void expect(std::uint64_t bytes) const;
    void append(Bytes bytes);
    void append_zeros(std::uint64_t count);
    void flush();
    /// Counts bytes that are unpacked, but not spooled, against the allowance.
    void charge(std::uint64_t bytes) { spools_.charge(bytes, archive_); }

    /// The most that a decompressor's window may take.
    [[nodiscard]] std::uint64_t memory_bytes() const { return spools_.job_.memory_bytes(); }
    /// Only one writer at a time may have an unusually large window. Waits for its turn.
    void hold_window(std::uint64_t bytes);

   private:
    Spools& spools_;
    Path archive_;
    Spool spool_;
    std::string pending_;
    std::unique_lock<std::mutex> large_window_{spools_.large_window_mutex_, std::defer_lock};
  };

  /// `allowance` is how many bytes may be spooled in all. Spools have names only if `persistent`.
  Spools(const Job& job, Containers& containers, Path folder, bool persistent,
         std::uint64_t allowance);

  /// Counts bytes against the allowance. Throws Error, naming `archive`, if they exceed it.
  void charge(std::uint64_t bytes, const Path& archive);
  /// The file of the spool with this container number, or null.
  [[nodiscard]] std::shared_ptr<const File> file_of(std::uint32_t container);

 private:
  Spool take();
  void require_allowed(std::uint64_t bytes, const Path& archive) const;

  const Job& job_;
  Containers& containers_;
  Path folder_;
  bool persistent_;
  std::uint64_t allowance_;
  std::atomic<std::uint64_t> charged_ = 0;
  std::mutex large_window_mutex_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::size_t max_spools_;
  std::vector<Spool> all_;
  std::vector<Spool> idle_;
};

}  // namespace shard::archive
