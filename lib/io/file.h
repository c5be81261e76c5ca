// File, and blocking calls on files and folders. Each failure is an Error that names the path. The
// calls that only read also take URLs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/readable_file.h"
#include "io/store/url.h"
#include "io/system.h"

namespace shard {

class Job;
class RemoteFile;

/// The Error for a failed call: `cannot ACTION: CAUSE`, with a hint where there is a usual remedy.
Error io_error(const Path& path, std::string_view action, int error_number);

std::string error_text(int error_number);

/// An open file or folder. Calls that take an offset are thread-safe.
class File final : public ReadableFile {
 public:
  File() = default;
  File(int descriptor, Path path) : descriptor_(descriptor), path_(std::move(path)) {}
  explicit File(std::shared_ptr<RemoteFile> remote);
  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File() override;

  /// Opens a regular file for reading. Refuses anything else, and never waits on a FIFO.
  static File open(const Path& path);
  static File open_folder(const Path& path);
  /// Both open for reading and writing. create() empties the file.
  static File create(const Path& path);
  static File open_or_create(const Path& path);
  /// An unnamed file in `folder`, which disappears when closed.
  static File temporary(const Path& folder);

  /// -1 for a remote file.
  [[nodiscard]] int descriptor() const { return descriptor_; }
  /// Null for a local file.
  [[nodiscard]] RemoteFile* remote() const { return remote_.get(); }
  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] const Path& name() const override { return path_; }
  [[nodiscard]] const File* as_file() const override { return this; }
  [[nodiscard]] const File* local() const override { return remote_ ? nullptr : this; }
  void forget(std::uint64_t offset, std::uint64_t bytes) const override;
  [[nodiscard]] FileStatus status() const;
  [[nodiscard]] std::uint64_t size() const override { return status().stamp.size; }
  /// Whether its file system is tmpfs or ramfs.
  [[nodiscard]] bool lives_in_memory() const;

  [[nodiscard]] std::size_t read_some(std::uint64_t offset,
                                      std::span<std::byte> into) const override;
  void read_exactly(std::uint64_t offset, std::span<std::byte> into) const;
  void write(std::uint64_t offset, Bytes bytes) const;
  void truncate(std::uint64_t bytes) const;
  void sync() const;

  /// Switches to direct I/O. Returns false where the file system refuses.
  [[nodiscard]] bool bypass_cache() const;
  /// Asks the kernel to forget its cached pages. Needs no privilege.
  void evict_from_cache() const;
  /// Allocates blocks ahead where the file system can, which makes direct writes asynchronous.
  void reserve(std::uint64_t bytes) const;

  enum class Lock : std::uint8_t { exclusive, shared };
  /// Locks one byte until this file is closed. Returns false if another lock conflicts.
  [[nodiscard]] bool try_lock(std::uint64_t byte, Lock kind) const;
  [[nodiscard]] bool is_locked(std::uint64_t byte) const;

 private:
  int descriptor_ = -1;
  Path path_;
  std::shared_ptr<RemoteFile> remote_;
};

/// The usual FileOpener.
inline std::unique_ptr<ReadableFile> open_file(const Path& path) {
  return std::make_unique<File>(File::open(path));
}

/// Both follow links.
FileStatus file_status(const Path& path);
inline FileType file_type(const Path& path) { return file_status(path).type; }
/// For a path that may well be out of bounds: it counts as missing if access is denied.
FileStatus probe_status(const Path& path);
inline FileType probe_type(const Path& path) { return probe_status(path).type; }

/// Returns nothing if there is no such file. For a URL, it takes fewer requests than File::open().
std::optional<File> open_to_read_whole(const Path& path);
/// Returns nothing if there is no such file. Throws for one larger than `max_bytes`.
std::optional<std::string> read_file(const Path& path, std::uint64_t max_bytes);
/// The CRC32C of a whole file. A `job` can cancel the reading.
std::uint32_t crc_of_file(const Path& path, const Job* job = nullptr);

/// Creates or replaces a file, and syncs it. The name is durable only once the folder is synced.
void write_file(const Path& path, std::string_view content);

struct FolderEntry {
  std::string name;
  std::uint64_t inode = 0;
  bool is_folder = false;  ///< False also for a link, and where the file system does not say.
};

/// False on a web server.
bool can_list(const Path& folder);
/// The next names of an open folder, as many as fit in `buffer`. Nothing at the end.
std::optional<std::vector<FolderEntry>> list_more(const File& folder, std::span<char> buffer);
/// The names in a folder, sorted.
std::vector<std::string> list_folder(const Path& path);
/// Some or all of them, up to about `max_names`. None if the folder is missing or out of bounds.
std::vector<std::string> probe_folder(const Path& path, std::size_t max_names = SIZE_MAX);

/// Creates missing parents too, durably. Returns whether `path` itself had to be created.
bool make_folder(const Path& path);
void sync_folder(const Path& path);
void rename_file(const Path& from, const Path& to);
/// Returns false if either `from` or the folder of `to` is missing.
bool rename_if_there(const Path& from, const Path& to);
/// Removes a file or an empty folder, if it exists.
void remove_file(const Path& path);
/// Removes a folder and its contents, if it exists. Links are removed, not followed.
void remove_tree(const Path& path);

/// Sixteen random characters, unique across processes and nodes.
std::string unique_name();

inline Path folder_of(const Path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

/// Both leave a URL as it is, but for a final slash. The second also resolves `.` and `..`.
Path absolute_path(const Path& path);
Path full_path(const Path& path);
/// Absolute, with links resolved and without a final slash. The path need not exist.
Path real_path(const Path& path);
/// Whether `inner` is `outer` or is inside it. Both must be real paths.
bool contains(const Path& outer, const Path& inner);

/// Throws Error for a URL, which the system would take for a relative path. Call this or
/// accept_path() on every path that a user gives.
void require_local_path(const Path& path);

/// $TMPDIR, or /tmp.
Path temporary_folder();

}  // namespace shard
