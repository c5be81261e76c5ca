// System: the system calls on files and folders, as an interface that tests can replace.
// Tests do so to fail each call in turn, or to lose what was not synced.
#pragma once

#include <cerrno>
#include <cstdint>
#include <span>

#include "formats/common/bytes.h"

struct statx;

namespace shard {

/// Identifies one version of a file.
struct FileStamp {
  std::uint64_t size = 0;
  std::uint64_t modified = 0;  ///< In nanoseconds since 1970.
  std::uint64_t inode = 0;

  /// Inodes are left out, since they differ from one mount of a file system to another.
  [[nodiscard]] bool same_content(const FileStamp& other) const {
    return size == other.size && modified == other.modified;
  }
  bool operator==(const FileStamp&) const = default;
};

enum class FileType : std::uint8_t { missing, file, folder, other };

struct FileStatus {
  FileType type = FileType::missing;
  FileStamp stamp;
  std::uint64_t device = 0;
  std::uint64_t status_changed = 0;  ///< The ctime, which no program can set.
};

/// On the scale of FileStamp::modified.
std::uint64_t nanoseconds_now();

FileStamp stamp_of(const struct statx& status);

/// Each call returns a descriptor, a count, 0 or a negated errno, as the kernel does. `folder` is a
/// descriptor, or AT_FDCWD. Thread-safe.
class System {
 public:
  System() = default;
  System(const System&) = delete;
  System& operator=(const System&) = delete;
  virtual ~System() = default;

  virtual long open(int folder, const char* path, int flags);
  /// Follows links. An empty `path` means `folder` itself, which may be any open file.
  virtual long examine(int folder, const char* path, FileStatus& status);
  /// Fetches the stamp from a network file system's server, not from its cache.
  virtual long restamp(int file, FileStamp& stamp);
  /// Fills `into` with the next records of getdents64.
  virtual long list(int folder, std::span<char> into);
  virtual long read(int file, std::uint64_t offset, std::span<std::byte> into);
  virtual long write(int file, std::uint64_t offset, Bytes bytes);
  virtual long truncate(int file, std::uint64_t bytes);
  virtual long sync(int file);
  virtual long sync_folder(int folder);
  virtual long make_folder(const char* path);
  virtual long rename(const char* from, const char* to);
  /// Removes a file, a link or an empty folder.
  virtual long remove(const char* path);
};

/// The real System, unless a SystemOverride exists.
System& os();

/// Makes os() return `fake` for its lifetime. No job may be running when it begins or ends.
class SystemOverride {
 public:
  explicit SystemOverride(System& fake);
  SystemOverride(const SystemOverride&) = delete;
  SystemOverride& operator=(const SystemOverride&) = delete;
  ~SystemOverride();

 private:
  System* previous_;
};

/// Retries a call that a signal interrupted, or that met a stale handle on a network file system.
template <class Call>
long retry_transient(Call call) {
  constexpr int max_attempts = 4;
  for (int attempts = 0;;) {
    const long result = call();
    if (result != -EINTR && (result != -ESTALE || ++attempts == max_attempts)) return result;
  }
}

}  // namespace shard
