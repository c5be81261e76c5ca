// File and folder operations on top of System, which retry transient failures.
#include "io/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <random>
#include <utility>

#include "base/memory/buffer.h"
#include "base/threads/job.h"
#include "base/wording.h"
#include "formats/common/crc32c.h"
#include "formats/common/text.h"
#include "io/store/remote_file.h"
#include "io/store/status_cache.h"

namespace shard {
namespace {

std::string_view hint_for(int error_number) {
  switch (error_number) {
    case ENOSPC:
    case EDQUOT:
      return ". Free some space, or choose another disk";
    case EFBIG:
      return ". Use smaller shards, or raise the limit on file size (ulimit -f)";
    case EMFILE:
      return ". Raise the limit on open files (ulimit -n), or use fewer threads";
    case EACCES:
    case EPERM:
      return ". Check the permissions";
    case ENOENT:
      return ". Check the path";
    default:
      return "";
  }
}

/// Returns the call's result, or its negated errno if that is `tolerated`. Throws for other errors.
template <class Call>
long checked(const Path& path, std::string_view action, Call call,
             std::initializer_list<int> tolerated = {}) {
  const long result = retry_transient(call);
  if (result >= 0 || std::ranges::count(tolerated, -result) > 0) return result;
  throw io_error(path, action, static_cast<int>(-result));
}

/// `name` is what errors call the file, if not `path`.
File open_with(const Path& path, int flags, std::string_view action, const Path* name = nullptr) {
  if (name == nullptr) name = &path;
  require_local_path(*name);
  const auto open = [&] { return os().open(AT_FDCWD, path.c_str(), flags); };
  return {static_cast<int>(checked(*name, action, open)), *name};
}

flock lock_on(std::uint64_t byte, File::Lock kind) {
  return {.l_type = static_cast<short>(kind == File::Lock::shared ? F_RDLCK : F_WRLCK),
          .l_whence = SEEK_SET,
          .l_start = static_cast<off_t>(byte),
          .l_len = 1};
}

File open_object(const Url& url, ObjectInfo info) {
  if (info.type == FileType::missing)
    throw StoreError(StoreFault::missing, url.path(), "this object does not exist. Check the URL");
  if (info.type != FileType::file)
    throw Error(ErrorKind::usage, {.path = url.path()}, "this URL is a folder, not a file");
  return File(std::make_shared<RemoteFile>(url, std::move(info)));
}

}  // namespace

std::string error_text(int error_number) { return std::generic_category().message(error_number); }

Error io_error(const Path& path, std::string_view action, int error_number) {
  return {ErrorKind::io,
          {.path = path},
          fmt::format("cannot {}: {}{}", action, error_text(error_number), hint_for(error_number))};
}

File::File(std::shared_ptr<RemoteFile> remote)
    : path_(remote->url().path()), remote_(std::move(remote)) {}

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)),
      path_(std::move(other.path_)),
      remote_(std::move(other.remote_)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(path_, other.path_);
  std::swap(remote_, other.remote_);
  return *this;
}

File::~File() {
  // Durable files have been synced, which is where write errors show.
  if (descriptor_ >= 0) ::close(descriptor_);
}

File File::open(const Path& path) {
  if (const std::optional<Url> url = Url::parse(path))
    return open_object(*url, remote_status(*url));
  File file = open_with(path, O_RDONLY | O_NONBLOCK, "open this file");
  if (file.status().type != FileType::file) {
    throw Error(ErrorKind::usage, {.path = path}, "this path is not a regular file");
  }
  fcntl(file.descriptor(), F_SETFL, 0);  // io_uring may honour O_NONBLOCK even on a regular file
  return file;
}

File File::open_folder(const Path& path) {
  if (const std::optional<Url> url = Url::parse(path))
    return File(std::make_shared<RemoteFile>(*url, ObjectInfo{FileType::folder}));
  return open_with(path, O_RDONLY | O_DIRECTORY, "open the folder");
}

File File::create(const Path& path) {
  return open_with(path, O_RDWR | O_CREAT | O_TRUNC, "create this file");
}

File File::open_or_create(const Path& path) {
  return open_with(path, O_RDWR | O_CREAT, "open this file");
}

File File::temporary(const Path& folder) {
  const Path name = folder / ("shardpack-" + unique_name());
  File file =
      open_with(name, O_RDWR | O_CREAT | O_EXCL, "create a temporary file in this folder", &folder);
  remove_file(name);
  return file;
}

void File::forget(std::uint64_t /*offset*/, std::uint64_t /*bytes*/) const {
  if (remote_) remote_->forget();
}

FileStatus File::status() const {
  if (remote_) return remote_->info().as_status();
  FileStatus status;
  checked(path_, "access this path", [&] { return os().examine(descriptor_, "", status); });
  return status;
}

bool File::lives_in_memory() const {
  struct statfs system{};
  return fstatfs(descriptor_, &system) == 0 &&
         (system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC);
}

std::size_t File::read_some(std::uint64_t offset, std::span<std::byte> into) const {
  if (remote_) return remote_->read(offset, into);
  std::size_t done = 0;
  while (done < into.size()) {
    const long count = checked(path_, "read this file", [&] {
      return os().read(descriptor_, offset + done, into.subspan(done));
    });
    if (count == 0) break;
    done += static_cast<std::size_t>(count);
  }
  return done;
}

void File::read_exactly(std::uint64_t offset, std::span<std::byte> into) const {
  if (read_some(offset, into) != into.size()) {
    throw Error(ErrorKind::io, {.path = path_, .offset = offset},
                "this file was truncated while it was in use. Stop the program that changes the "
                "file, then run the command again");
  }
}

void File::write(std::uint64_t offset, Bytes bytes) const {
  for (std::size_t done = 0; done < bytes.size();) {
    done += static_cast<std::size_t>(checked(path_, "write this file", [&] {
      const long count = os().write(descriptor_, offset + done, bytes.subspan(done));
      return count == 0 ? -EIO : count;
    }));
  }
}

void File::truncate(std::uint64_t bytes) const {
  checked(path_, "set the size of this file", [&] { return os().truncate(descriptor_, bytes); });
}

void File::sync() const {
  // Never retried after an error: the kernel reports lost pages once, and then marks them clean.
  long result = -EINTR;
  while (result == -EINTR) result = os().sync(descriptor_);
  if (result < 0) throw io_error(path_, "write this file", static_cast<int>(-result));
}

bool File::bypass_cache() const { return fcntl(descriptor_, F_SETFL, O_DIRECT) == 0; }

void File::evict_from_cache() const {
  fdatasync(descriptor_);  // dirty pages would stay
  posix_fadvise(descriptor_, 0, 0, POSIX_FADV_DONTNEED);
}

void File::reserve(std::uint64_t bytes) const {
  // Errors are ignored: the size is an estimate, and the writes will show whether there is room.
  fallocate(descriptor_, 0, 0, static_cast<off_t>(bytes));
}

bool File::try_lock(std::uint64_t byte, Lock kind) const {
  flock lock = lock_on(byte, kind);
  // A file system without locks, such as some Lustre mounts, must not make the output unusable.
  return fcntl(descriptor_, F_OFD_SETLK, &lock) == 0 || (errno != EAGAIN && errno != EACCES);
}

bool File::is_locked(std::uint64_t byte) const {
  flock lock = lock_on(byte, Lock::exclusive);
  return fcntl(descriptor_, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

FileStatus file_status(const Path& path) {
  if (const std::optional<Url> url = Url::parse(path)) return remote_status(*url).as_status();
  FileStatus status;
  checked(path, "access this path", [&] { return os().examine(AT_FDCWD, path.c_str(), status); },
          {ENOENT, ENOTDIR});
  return status;
}

FileStatus probe_status(const Path& path) try {
  FileStatus status;
  if (is_url(path)) return file_status(path);
  return os().examine(AT_FDCWD, path.c_str(), status) == 0 ? status : FileStatus();
} catch (const StoreError& error) {
  if (error.fault() != StoreFault::denied) throw;
  return {};
}

std::optional<File> open_to_read_whole(const Path& path) {
  if (const std::optional<Url> url = Url::parse(path)) {
    const std::shared_ptr<RemoteFile> remote = RemoteFile::open_and_fetch(*url);
    return remote ? std::optional(File(remote)) : std::nullopt;
  }
  return file_type(path) == FileType::missing ? std::nullopt : std::optional(File::open(path));
}

std::optional<std::string> read_file(const Path& path, std::uint64_t max_bytes) {
  const std::optional<File> found = open_to_read_whole(path);
  if (!found) return std::nullopt;
  const File& file = *found;
  const std::uint64_t size = file.size();
  if (size > max_bytes) {
    throw Error(ErrorKind::data, {.path = path},
                fmt::format("this file has {} bytes, but the limit for this kind of file is {}. "
                            "Restore the file from a backup",
                            with_commas(size), byte_size(max_bytes)));
  }
  return file.read_text(0, size);
}

std::uint32_t crc_of_file(const Path& path, const Job* job) {
  const File file = File::open(path);
  const std::uint64_t end = file.size();
  const Buffer buffer(1 << 20);
  std::uint32_t crc = 0;
  for (std::uint64_t at = 0; at < end; at += buffer.size()) {
    if (job != nullptr) job->checkpoint();
    const auto piece = buffer.span().first(std::min<std::uint64_t>(buffer.size(), end - at));
    file.read_exactly(at, piece);
    crc = crc32c(piece, crc);
  }
  return crc;
}

void write_file(const Path& path, std::string_view content) {
  const File file = File::create(path);
  file.write(0, as_bytes(content));
  file.sync();
}

bool can_list(const Path& folder) {
  const std::optional<Url> url = Url::parse(folder);
  return !url || store_of(*url).can_list();
}

std::optional<std::vector<FolderEntry>> list_more(const File& folder, std::span<char> buffer) {
  std::vector<FolderEntry> entries;
  if (folder.remote() != nullptr) {
    const auto objects = folder.remote()->list_more();
    if (!objects) return std::nullopt;
    for (const auto& [key, info] : *objects)
      entries.push_back({std::string(base_name(key)), 0, info.type == FileType::folder});
    return entries;
  }
  const long filled = checked(folder.path(), "list the folder",
                              [&] { return os().list(folder.descriptor(), buffer); });
  if (filled == 0) return std::nullopt;
  for (const char* at = buffer.data(); at < buffer.data() + filled;
       at += load<std::uint16_t>(at + offsetof(dirent64, d_reclen))) {
    const std::string_view name = at + offsetof(dirent64, d_name);
    if (name == "." || name == "..") continue;
    entries.push_back({std::string(name), load<ino64_t>(at + offsetof(dirent64, d_ino)),
                       at[offsetof(dirent64, d_type)] == DT_DIR});
  }
  return entries;
}

namespace {

void add_names(const File& folder, std::size_t max_names, std::vector<std::string>& names) {
  std::vector<char> buffer(32 << 10);
  while (auto entries = names.size() < max_names ? list_more(folder, buffer) : std::nullopt) {
    for (FolderEntry& entry : *entries) names.push_back(std::move(entry.name));
  }
}

}  // namespace

std::vector<std::string> list_folder(const Path& path) {
  std::vector<std::string> names;
  add_names(is_url(path) ? File::open_folder(path)
                         : open_with(path, O_RDONLY | O_DIRECTORY, "list the folder"),
            SIZE_MAX, names);
  std::ranges::sort(names);
  return names;
}

std::vector<std::string> probe_folder(const Path& path, std::size_t max_names) {
  std::vector<std::string> names;
  if (!can_list(path) || probe_type(path) != FileType::folder) return names;
  try {
    add_names(File::open_folder(path), max_names, names);
  } catch (const Error& error) {
    if (is_outage(error)) throw;
  }
  return names;
}

bool make_folder(const Path& path) {
  require_local_path(path);
  if (file_type(path) == FileType::folder) return false;
  const Path parent = folder_of(path);
  const bool made_parent = make_folder(parent);
  if (!path.has_filename()) return made_parent;
  const long result = retry_transient([&] { return os().make_folder(path.c_str()); });
  if (result == -EEXIST && file_type(path) == FileType::folder) return false;
  if (result < 0) throw io_error(path, "create the folder", static_cast<int>(-result));
  sync_folder(parent);
  return true;
}

void sync_folder(const Path& path) {
  const File folder = File::open_folder(path);
  // Some network and FUSE file systems cannot sync a folder, and have no need to.
  checked(path, "sync the folder", [&] { return os().sync_folder(folder.descriptor()); },
          {EINVAL, ENOTSUP});
}

void rename_file(const Path& from, const Path& to) {
  if (!rename_if_there(from, to)) throw io_error(from, "move this path", ENOENT);
}

bool rename_if_there(const Path& from, const Path& to) {
  return checked(from, "move this path", [&] { return os().rename(from.c_str(), to.c_str()); },
                 {ENOENT}) == 0;
}

void remove_file(const Path& path) {
  checked(path, "remove this path", [&] { return os().remove(path.c_str()); }, {ENOENT});
}

void remove_tree(const Path& path) {
  const auto remove = [&] { return os().remove(path.c_str()); };
  const long result = checked(path, "remove this path", remove, {ENOENT, ENOTEMPTY, EEXIST});
  if (result == 0 || result == -ENOENT) return;
  for (const std::string& name : list_folder(path)) remove_tree(path / name);
  remove_file(path);
}

std::string unique_name() {
  std::random_device source;
  return fmt::format("{:08x}{:08x}", source(), source());
}

Path absolute_path(const Path& path) {
  const std::optional<Url> url = Url::parse(path);
  return url ? url->path() : std::filesystem::absolute(path);
}

Path full_path(const Path& path) {
  return is_url(path) ? absolute_path(path) : absolute_path(path).lexically_normal();
}

Path real_path(const Path& path) {
  if (is_url(path)) return absolute_path(path);
  std::error_code error;
  const Path real = std::filesystem::weakly_canonical(std::filesystem::absolute(path), error);
  if (error) throw io_error(path, "access this path", error.value());
  return real.has_filename() ? real : real.parent_path();
}

bool contains(const Path& outer, const Path& inner) {
  return std::ranges::mismatch(outer, inner).in1 == outer.end();
}

void require_local_path(const Path& path) {
  if (!is_url(path)) return;
  throw Error(
      ErrorKind::usage, {.path = without_secrets(path.native())},
      "this must be a local path, not a URL. If you mean a local folder with this name, put "
      "./ before the name");
}

Path temporary_folder() {
  std::error_code error;
  const Path folder = std::filesystem::temp_directory_path(error);
  return error ? "/tmp" : folder;
}

}  // namespace shard
