#include "io/file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "core/words.h"

namespace shard {
namespace {

std::string_view way_out(int error_number) {
  switch (error_number) {
    case ENOSPC:
    case EDQUOT:
      return "; free some space, or choose another disk";
    case EFBIG:
      return "; use smaller shards, or raise the limit on file size (ulimit -f)";
    case EMFILE:
      return "; raise the limit on open files (ulimit -n), or use fewer threads";
    case EACCES:
    case EPERM:
      return "; check its permissions";
    case ENOENT:
      return "; check the path";
    default:
      return "";
  }
}

/// Repeats a call that a signal interrupted, and throws if it fails.
template <class Call>
auto checked(const Path& path, std::string_view action, Call call) {
  while (true) {
    const auto result = call();
    if (result >= 0) return result;
    if (errno != EINTR) throw io_error(path, action, errno);
  }
}

File open_with(const Path& path, int flags, std::string_view action) {
  return {checked(path, action, [&] { return ::open(path.c_str(), flags | O_CLOEXEC, 0666); }),
          path};
}

struct stat status_of(const File& file) {
  struct stat status{};
  checked(file.path(), "examine it", [&] { return fstat(file.descriptor(), &status); });
  return status;
}

}  // namespace

std::string error_text(int error_number) { return std::generic_category().message(error_number); }

Error io_error(const Path& path, std::string_view action, int error_number) {
  return {ErrorKind::io,
          {.path = path},
          fmt::format("cannot {}: {}{}", action, error_text(error_number), way_out(error_number))};
}

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), path_(std::move(other.path_)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(path_, other.path_);
  return *this;
}

File::~File() {
  // Whatever must last has been synced, which is where write errors show.
  if (descriptor_ >= 0) ::close(descriptor_);
}

File File::open(const Path& path) {
  File file = open_with(path, O_RDONLY | O_NONBLOCK, "open it");
  if (!S_ISREG(status_of(file).st_mode)) {
    throw Error(ErrorKind::usage, {.path = path}, "it is not a regular file");
  }
  fcntl(file.descriptor(), F_SETFL, 0);  // io_uring may honour O_NONBLOCK even on a regular file
  return file;
}

File File::open_folder(const Path& path) {
  return open_with(path, O_RDONLY | O_DIRECTORY, "open the folder");
}

File File::create(const Path& path) {
  return open_with(path, O_RDWR | O_CREAT | O_TRUNC, "create it");
}

File File::open_or_create(const Path& path) { return open_with(path, O_RDWR | O_CREAT, "open it"); }

File File::temporary(const Path& folder) {
  std::string name = folder / "shardpack-XXXXXX";
  File file(checked(folder, "create a temporary file there",
                    [&] { return mkostemp(name.data(), O_CLOEXEC); }),
            folder);
  remove_file(name);
  return file;
}

std::uint64_t File::size() const { return static_cast<std::uint64_t>(status_of(*this).st_size); }

bool File::lives_in_memory() const {
  struct statfs system{};
  return fstatfs(descriptor_, &system) == 0 &&
         (system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC);
}

std::size_t File::read_some(std::uint64_t offset, std::span<std::byte> into) const {
  std::size_t done = 0;
  while (done < into.size()) {
    const ssize_t count = checked(path_, "read it", [&] {
      return pread(descriptor_, &into[done], into.size() - done, static_cast<off_t>(offset + done));
    });
    if (count == 0) break;
    done += static_cast<std::size_t>(count);
  }
  return done;
}

std::string File::read_text(std::uint64_t offset, std::size_t bytes) const {
  std::string text(bytes, '\0');
  text.resize(read_some(offset, std::as_writable_bytes(std::span(text))));
  return text;
}

void File::read_exactly(std::uint64_t offset, std::span<std::byte> into) const {
  if (read_some(offset, into) != into.size()) {
    throw Error(ErrorKind::io, {.path = path_, .offset = offset},
                "it was cut short while in use; stop whatever changes it, and run again");
  }
}

void File::write(std::uint64_t offset, Bytes bytes) const {
  for (std::size_t done = 0; done < bytes.size();) {
    done += static_cast<std::size_t>(checked(path_, "write", [&] {
      return pwrite(descriptor_, &bytes[done], bytes.size() - done,
                    static_cast<off_t>(offset + done));
    }));
  }
}

void File::truncate(std::uint64_t bytes) const {
  checked(path_, "set its size", [&] { return ftruncate(descriptor_, static_cast<off_t>(bytes)); });
}

void File::sync() const {
  checked(path_, "write", [&] { return fdatasync(descriptor_); });
}

bool File::bypass_cache() const { return fcntl(descriptor_, F_SETFL, O_DIRECT) == 0; }

void File::evict_from_cache() const {
  fdatasync(descriptor_);  // dirty pages would stay
  posix_fadvise(descriptor_, 0, 0, POSIX_FADV_DONTNEED);
}

void File::reserve(std::uint64_t bytes) const {
  // The size is an estimate, so whether there is room is for the writes to find out.
  fallocate(descriptor_, 0, 0, static_cast<off_t>(bytes));
}

bool File::try_lock() const {
  // A file system without locks (Lustre mounted so, for one) must not make the output unusable.
  return flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

FileType file_type(const Path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) {
    if (errno == ENOENT || errno == ENOTDIR) return FileType::missing;
    throw io_error(path, "examine it", errno);
  }
  if (S_ISREG(status.st_mode)) return FileType::file;
  return S_ISDIR(status.st_mode) ? FileType::folder : FileType::other;
}

std::optional<std::string> read_file(const Path& path, std::uint64_t max_bytes) {
  if (file_type(path) == FileType::missing) return std::nullopt;
  const File file = File::open(path);
  const std::uint64_t size = file.size();
  if (size > max_bytes) {
    throw Error(ErrorKind::data, {.path = path},
                fmt::format("at {} it is past the limit of {} for such a file; restore it",
                            byte_size(size), byte_size(max_bytes)));
  }
  return file.read_text(0, size);
}

void write_file(const Path& path, std::string_view content) {
  const File file = File::create(path);
  file.write(0, as_bytes(content));
  file.sync();
}

std::vector<std::string> list_folder(const Path& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(path, error);
       !error && entry != std::filesystem::directory_iterator(); entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  if (error) throw io_error(path, "list the folder", error.value());
  std::ranges::sort(names);
  return names;
}

bool make_folder(const Path& path) {
  if (file_type(path) == FileType::folder) return false;
  const Path parent = folder_of(path);
  const bool made_parent = make_folder(parent);
  if (!path.has_filename()) return made_parent;
  if (mkdir(path.c_str(), 0777) != 0) {
    const int error = errno;
    if (error == EEXIST && file_type(path) == FileType::folder) return false;
    throw io_error(path, "create the folder", error);
  }
  sync_folder(parent);
  return true;
}

void sync_folder(const Path& path) {
  // Some network and FUSE file systems cannot sync a folder, and have no need to.
  if (fsync(File::open_folder(path).descriptor()) != 0 && errno != EINVAL && errno != ENOTSUP) {
    throw io_error(path, "sync the folder", errno);
  }
}

void rename_file(const Path& from, const Path& to) {
  checked(to, "move the file into place", [&] { return ::rename(from.c_str(), to.c_str()); });
}

void remove_file(const Path& path) {
  if (::remove(path.c_str()) != 0 && errno != ENOENT) throw io_error(path, "remove it", errno);
}

Path real_path(const Path& path) {
  std::error_code error;
  const Path real = std::filesystem::weakly_canonical(std::filesystem::absolute(path), error);
  if (error) throw io_error(path, "examine it", error.value());
  return real.has_filename() ? real : real.parent_path();
}

bool contains(const Path& outer, const Path& inner) {
  return std::ranges::mismatch(outer, inner).in1 == outer.end();
}

Path temporary_folder() {
  std::error_code error;
  const Path folder = std::filesystem::temp_directory_path(error);
  return error ? "/tmp" : folder;
}

}  // namespace shard
