// The seam to the operating system: the calls that packing makes on files and folders. Tests put
// their own System here, to fail each call in turn or to lose what was not synced.
#pragma once

#include <cerrno>
#include <cstdint>
#include <span>

#include "formats/common/bytes.h"

struct statx;

namespace shard {

/// Differs between two versions of a file.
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
  std::uint64_t touched = 0;  ///< Its ctime, which no program can set.
};

/// On the scale of FileStamp::modified.
std::uint64_t nanoseconds_now();

FileStamp stamp_of(const struct statx& status);

/// Each call answers as the kernel does: with a descriptor, a count or 0, or with a negated errno.
/// `folder` is a descriptor, or AT_FDCWD. Thread-safe.
class System {
 public:
  System() = default;
  System(const System&) = delete;
  System& operator=(const System&) = delete;
  virtual ~System() = default;

  virtual long open(int folder, const char* path, int flags);
  /// Follows links. An empty `path` means `folder` itself, which may be any open file.
  virtual long examine(int folder, const char* path, FileStatus& status);
  /// Asks a network file system's server, and not its cache.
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
  /// A file, a link or an empty folder.
  virtual long remove(const char* path);
};

/// The real one, unless a SystemOverride is alive.
System& os();

/// Puts `stand_in` behind os() for its lifetime. No job may be running as it begins or ends.
class SystemOverride {
 public:
  explicit SystemOverride(System& stand_in);
  SystemOverride(const SystemOverride&) = delete;
  SystemOverride& operator=(const SystemOverride&) = delete;
  ~SystemOverride();

 private:
  System* previous_;
};

/// Repeats a call that a signal interrupted, or that failed as network file systems do in passing.
template <class Call>
long retry_transient(Call call) {
  constexpr int max_attempts = 4;
  for (int attempts = 0;;) {
    const long result = call();
    if (result != -EINTR && (result != -ESTALE || ++attempts == max_attempts)) return result;
  }
}

}  // namespace shard
