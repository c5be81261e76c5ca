#pragma once

#include <condition_variable>

#include "base/threads/job.h"
#include "io/file_range.h"
#include "source/files/containers.h"

namespace shard::archive {

/// Scratch files for what cannot be read in place. There is one for each thread that
/// decompresses, so their number does not grow with that of the archives. Thread-safe.
class Spools {
 public:
  /// However small the archives, they may expand to this.
  static constexpr std::uint64_t least_allowance = std::uint64_t{1} << 30;

  struct Spool {
    std::shared_ptr<const File> file;
    std::uint32_t container = 0;
    std::uint64_t size = 0;
  };

  /// One thread's turn at a spool. Construction waits for it. Every call may throw Error.
  class SpoolWriter {
   public:
    SpoolWriter(Spools& spools, Path archive);
    SpoolWriter(const SpoolWriter&) = delete;
    SpoolWriter& operator=(const SpoolWriter&) = delete;
    ~SpoolWriter();

    [[nodiscard]] const Spool& spool() const { return spool_; }
    /// Refuses now what is known to come and cannot be had.
    void expect(std::uint64_t bytes) const;
    void append(Bytes bytes);
    void append_zeros(std::uint64_t count);
    void flush();

   private:
    Spools& spools_;
    Path archive_;
    Spool spool_;
    std::string pending_;
  };

  /// `allowance` is how many bytes may be spooled in all. Files that are not `lasting` have no
  /// name.
  Spools(const Job& job, Containers& containers, Path folder, bool lasting,
         std::uint64_t allowance);

  /// Counts bytes against the allowance. Throws Error, naming `archive`, if they pass it.
  void charge(std::uint64_t bytes, const Path& archive);
  /// The spool that is this container, if any.
  [[nodiscard]] std::shared_ptr<const File> file_of(std::uint32_t container);

 private:
  Spool take();
  void require_allowed(std::uint64_t bytes, const Path& archive) const;

  const Job& job_;
  Containers& containers_;
  Path folder_;
  bool lasting_;
  std::uint64_t allowance_;
  std::atomic<std::uint64_t> charged_ = 0;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::size_t most_spools_;
  std::vector<Spool> all_;
  std::vector<Spool> idle_;
};

}  // namespace shard::archive
