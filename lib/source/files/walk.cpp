// Implements the directory walk, with bounded memory and detection of link loops.
#include "source/files/walk.h"

#include <fcntl.h>

#include <algorithm>
#include <climits>
#include <utility>

#include "base/record.h"
#include "source/files/walk_pool.h"

namespace shard {
namespace {

/// Beyond this many, waiting folders are deferred to a scratch file.
constexpr std::size_t max_waiting_folders = 2048;

/// Device and inode.
using FileId = std::pair<std::uint64_t, std::uint64_t>;

/// Nothing for a path that may not be examined. Throws Error for a failure of the system.
std::optional<FileId> identify(int folder, const Path& path, const Path& name) {
  FileStatus status;
  const long result = retry_transient([&] { return os().examine(folder, path.c_str(), status); });
  if (result == 0) return FileId{status.device, status.stamp.inode};
  if (entry_kind_for(static_cast<int>(-result))) return std::nullopt;
  throw io_error(name, "access this path", static_cast<int>(-result));
}

struct PendingFolder {
  std::uint32_t source = 0;
  std::string path;               ///< Relative to the source; empty for the source itself.
  std::vector<FileId> ancestors;  ///< The folders above, to which a link must not lead back.

  [[nodiscard]] std::string path_of(std::string_view name) const {
    return path.empty() ? std::string(name) : path + '/' + std::string(name);
  }
};

struct EnteredFolder : PendingFolder {
  File file;
};

class Walker {
 public:
  Walker(Job& job, const Sources& sources, const Path& leave_out, Listing& listing,
         const std::function<void(const Path&)>& on_forbidden_folder)
      : job_(job),
        sources_(sources),
        leave_out_path_(leave_out),
        leave_out_(is_url(leave_out) ? std::nullopt : identify(AT_FDCWD, leave_out, leave_out)),
        listing_(listing),
        on_forbidden_folder_(on_forbidden_folder),
        pool_(job, listing) {}

  bool run() {
    for (std::uint32_t source = 0; source < sources_.size(); ++source) {
      if (sources_[source].archive) continue;
      if (sources_[source].folder->remote() != nullptr) {
        if (walk_objects(job_, sources_, source, leave_out_path_, listing_)) left_out_ = true;
        continue;
      }
      pool_.tasks().add([this, source] { enter({source, "", ancestors_of(source)}); });
    }
    for (pool_.tasks().wait(); deferred_; pool_.tasks().wait()) enter_deferred();
    return left_out_;
  }

 private:
  [[nodiscard]] std::vector<FileId> ancestors_of(std::uint32_t source) const {
    const File& folder = *sources_[source].folder;
    std::vector<FileId> ancestors;
    std::optional<FileId> below = identify(folder.descriptor(), "", folder.path());
    for (Path up = "..";; up /= "..") {
      const std::optional<FileId> id = identify(folder.descriptor(), up, folder.path() / up);
      if (!id || id == below) return ancestors;
      ancestors.push_back(*id);
      below = id;
    }
  }

  void queue(PendingFolder folder) {
    if (pool_.tasks().queued_tasks() < max_waiting_folders) {
      pool_.tasks().add([this, folder = std::move(folder)] { enter(folder); });
      return;
    }
    const std::scoped_lock lock(mutex_);
    if (!deferred_) deferred_.emplace(File::temporary(listing_.scratch_folder()));
    deferred_->append(to_record(folder.source, folder.path, folder.ancestors));
  }

  /// Enters the deferred folders. Their subfolders may be deferred in turn.
  void enter_deferred() {
    RecordFile folders = std::exchange(deferred_, std::nullopt).value();
    folders.flush();
    for (RecordFile::RangeReader reader = folders.reader(); const auto record = reader.next();) {
      PendingFolder folder;
      from_record(*record, folder.source, folder.path, folder.ancestors);
      pool_.tasks().add_or_run([this, folder = std::move(folder)] { enter(folder); });
    }
  }

  /// Returns nothing for a forbidden folder, after reporting it to the caller.
  [[nodiscard]] std::optional<File> open(const PendingFolder& folder) {
    job_.checkpoint();
    const Source& source = sources_[folder.source];
    const Stopwatch clock;
    const long result = retry_transient([&] {
      return os().open(source.folder->descriptor(), folder.path.empty() ? "." : folder.path.c_str(),
                       O_RDONLY | O_DIRECTORY);
    });
    pool_.note_call(clock.seconds());
    const Path name = source.locate(folder.path);
    if (result >= 0) return File(static_cast<int>(result), name);
    const auto error = static_cast<int>(-result);
    if (!on_forbidden_folder_ || folder.path.empty() ||
        entry_kind_for(error) != EntryKind::forbidden) {
      throw io_error(name, "list the folder", error);
    }
    on_forbidden_folder_(name);
    return std::nullopt;
  }

  void enter(PendingFolder folder) {
    std::optional<File> file = open(folder);
    if (!file) return;
    if (const std::optional<FileId> id = identify(file->descriptor(), "", file->path())) {
      if (id == leave_out_) {
        left_out_ = true;
        return;
      }
      if (std::ranges::find(folder.ancestors, *id) != folder.ancestors.end()) {
        report(folder, EntryKind::link_loop);
        return;
      }
      folder.ancestors.push_back(*id);
    }
    if (!folder.path.empty() && std::ranges::count(folder.path, '/') < 2) {
      report(folder, EntryKind::folder);
    }
    const std::vector<std::string>& only = sources_[folder.source].only;
    const auto opened =
        std::make_shared<const EnteredFolder>(EnteredFolder{std::move(folder), std::move(*file)});
    if (only.empty()) {
      list(opened);
    } else {
      pool_.distribute(only.size(), [this, opened, &only](std::size_t i, auto& batch) {
        take(*opened, {only[i]}, batch);
      });
    }
  }

  void report(const PendingFolder& folder, EntryKind kind) {
    Listing::EntryBatch batch(listing_);
    batch.add({.path = folder.path, .source = folder.source, .kind = kind});
    batch.flush();
  }

  void list(const std::shared_ptr<const EnteredFolder>& folder) {
    const std::size_t bytes = pool_.listing_bytes();
    const auto buffer = std::make_unique_for_overwrite<char[]>(bytes);
    while (auto more = list_more(folder->file, {buffer.get(), bytes})) {
      // Neighbouring inodes share a disk block, whereas names are listed in hash order.
      std::ranges::sort(*more, {}, &FolderEntry::inode);
      const auto names = std::make_shared<const std::vector<FolderEntry>>(std::move(*more));
      pool_.distribute(names->size(), [this, folder, names](std::size_t i, auto& batch) {
        take(*folder, (*names)[i], batch);
      });
    }
  }

  void take(const EnteredFolder& folder, const FolderEntry& found, Listing::EntryBatch& batch) {
    Entry entry{
        .path = folder.path_of(found.name), .source = folder.source, .kind = EntryKind::folder};
    if (const auto kind = listing_.rule_out(entry.path)) {
      entry.kind = *kind;
    } else if (!found.is_folder) {
      entry = with_status(std::move(entry), folder.file, found.name);
    }
    if (entry.kind == EntryKind::file && entry.path.size() >= PATH_MAX)
      entry.kind = EntryKind::unsafe_path;
    if (entry.kind == EntryKind::folder) {
      queue({folder.source, std::move(entry.path), folder.ancestors});
    } else {
      batch.add(std::move(entry));
    }
  }

  Job& job_;
  const Sources& sources_;
  const Path& leave_out_path_;
  std::optional<FileId> leave_out_;
  std::atomic<bool> left_out_ = false;
  Listing& listing_;
  const std::function<void(const Path&)>& on_forbidden_folder_;
  std::mutex mutex_;
  std::optional<RecordFile> deferred_;
  WalkPool pool_;  // last: joined before the rest is destroyed
};

}  // namespace

Entry with_status(Entry entry, const File& folder, const std::string& path) {
  FileStatus status;
  const auto examine = [&]() -> long {
    if (folder.remote() == nullptr) return os().examine(folder.descriptor(), path.c_str(), status);
    status = file_status(folder.path() / path);
    return status.type == FileType::missing ? -ENOENT : 0;
  };
  const auto error = static_cast<int>(-retry_transient(examine));
  if (error != 0) {
    const auto kind = error == ENAMETOOLONG ? EntryKind::missing : entry_kind_for(error);
    if (!kind) throw io_error(folder.path() / path, "access this path", error);
    entry.kind = *kind;
  } else if (status.type == FileType::file) {
    entry.kind = EntryKind::file;
    entry.size = status.stamp.size;
    entry.modified = status.stamp.modified;
  } else {
    entry.kind = status.type == FileType::folder ? EntryKind::folder : EntryKind::special;
  }
  return entry;
}

bool walk_sources(Job& job, const Sources& sources, const Path& leave_out, Listing& listing,
                  const std::function<void(const Path&)>& on_forbidden_folder) {
  return Walker(job, sources, leave_out, listing, on_forbidden_folder).run();
}

}  // namespace shard
