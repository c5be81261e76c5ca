#include "source/walk.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "core/task_pool.h"
#include "io/engines.h"

namespace shard {
namespace {

/// A cold or remote stat waits far longer than it computes, so there are more walkers than CPUs.
constexpr unsigned min_walkers = 32;
constexpr std::size_t listing_bytes = 256 << 10;
constexpr std::size_t names_per_task = 256;
constexpr int max_attempts = 4;

using FileId = std::pair<dev_t, ino_t>;

std::optional<FileId> identify(int folder, const char* path) {
  struct stat status{};
  if (fstatat(folder, path, &status, AT_EMPTY_PATH) != 0) return std::nullopt;
  return FileId{status.st_dev, status.st_ino};
}

/// Repeats a call after the errors that network file systems recover from.
template <class Call>
auto persistently(Call call) {
  for (int attempt = 1;; ++attempt) {
    const auto result = call();
    if (result >= 0 || (errno != EINTR && errno != ESTALE) || attempt == max_attempts)
      return result;
  }
}

struct Folder {
  std::uint32_t source = 0;
  std::string path;             ///< Relative to the source; empty for the source itself.
  std::vector<FileId> lineage;  ///< The folders above it, to which a link must not lead back.

  [[nodiscard]] std::string path_of(std::string_view name) const {
    return path.empty() ? std::string(name) : path + '/' + std::string(name);
  }
};

struct OpenFolder : Folder {
  File file;
};

struct Name {
  ino_t inode = 0;
  bool is_folder = false;
  std::string text;
};

class Walker {
 public:
  Walker(Job& job, const Sources& sources, const Path& leave_out, Listing& listing)
      : sources_(sources),
        leave_out_(leave_out.empty() ? std::nullopt : identify(AT_FDCWD, leave_out.c_str())),
        listing_(listing),
        pool_(walker_count(job)) {}

  bool run() {
    for (std::uint32_t source = 0; source < sources_.size(); ++source) {
      if (sources_[source].archive) continue;
      pool_.add([this, source] { enter({source, "", ancestors_of(source)}); });
    }
    pool_.wait();
    return left_out_;
  }

 private:
  [[nodiscard]] std::vector<FileId> ancestors_of(std::uint32_t source) const {
    std::vector<FileId> lineage;
    std::optional<FileId> below = identify(sources_[source].folder->descriptor(), "");
    for (std::string up = "..";; up += "/..") {
      const std::optional<FileId> id = identify(sources_[source].folder->descriptor(), up.c_str());
      if (!id || id == below) return lineage;
      lineage.push_back(*id);
      below = id;
    }
  }

  void enter(Folder folder) {
    const Source& source = sources_[folder.source];
    const int descriptor = persistently([&] {
      return openat(source.folder->descriptor(), folder.path.empty() ? "." : folder.path.c_str(),
                    O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    });
    if (descriptor < 0) throw io_error(source.locate(folder.path), "list the folder", errno);
    File file(descriptor, source.locate(folder.path));

    if (const std::optional<FileId> id = identify(descriptor, "")) {
      if (id == leave_out_) {
        left_out_ = true;
        return;
      }
      if (std::ranges::find(folder.lineage, *id) != folder.lineage.end()) {
        report(folder, EntryKind::link_loop);
        return;
      }
      folder.lineage.push_back(*id);
    }
    if (!folder.path.empty() && std::ranges::count(folder.path, '/') < 2) {
      report(folder, EntryKind::folder);
    }
    const auto opened =
        std::make_shared<const OpenFolder>(OpenFolder{std::move(folder), std::move(file)});
    if (source.only.empty()) {
      list(opened);
    } else {
      std::vector<Name> names;
      names.reserve(source.only.size());
      for (const std::string& name : source.only) names.push_back({.text = name});
      share_out(opened, std::move(names));
    }
  }

  void report(const Folder& folder, EntryKind kind) {
    Listing::Batch batch(listing_);
    batch.add({.path = folder.path, .source = folder.source, .kind = kind});
    batch.flush();
  }

  void list(const std::shared_ptr<const OpenFolder>& folder) {
    const auto listing = std::make_unique_for_overwrite<char[]>(listing_bytes);
    while (true) {
      const ssize_t filled = persistently(
          [&] { return getdents64(folder->file.descriptor(), listing.get(), listing_bytes); });
      if (filled < 0) throw io_error(folder->file.path(), "list the folder", errno);
      if (filled == 0) return;
      std::vector<Name> names;
      for (const char* at = listing.get(); at < listing.get() + filled;
           at += load<std::uint16_t>(at + offsetof(dirent64, d_reclen))) {
        const std::string_view name = at + offsetof(dirent64, d_name);
        if (name == "." || name == "..") continue;
        names.push_back({load<ino64_t>(at + offsetof(dirent64, d_ino)),
                         at[offsetof(dirent64, d_type)] == DT_DIR, std::string(name)});
      }
      // Neighbouring inodes share a disk block, while listing order is that of a hash.
      std::ranges::sort(names, {}, &Name::inode);
      share_out(folder, std::move(names));
    }
  }

  /// Gives names to idle walkers only, so that a huge folder never piles up in memory.
  void share_out(const std::shared_ptr<const OpenFolder>& folder, std::vector<Name> names) {
    const auto all = std::make_shared<const std::vector<Name>>(std::move(names));
    for (std::size_t first = 0; first < all->size(); first += names_per_task) {
      const std::size_t count = std::min(names_per_task, all->size() - first);
      pool_.offer([=, this] { take(*folder, std::span(*all).subspan(first, count)); });
    }
  }

  void take(const OpenFolder& folder, std::span<const Name> names) {
    Listing::Batch batch(listing_);
    for (const Name& name : names) {
      Entry entry{
          .path = folder.path_of(name.text), .source = folder.source, .kind = EntryKind::folder};
      if (const auto kind = listing_.rule_out(entry.path)) {
        entry.kind = *kind;
      } else if (!name.is_folder) {
        std::tie(entry.kind, entry.size) = examine(folder.file, name.text);
      }
      if (entry.kind == EntryKind::folder) {
        pool_.add([this, below = Folder{folder.source, std::move(entry.path), folder.lineage}] {
          enter(below);
        });
      } else {
        batch.add(std::move(entry));
      }
    }
    batch.flush();
  }

  const Sources& sources_;
  std::optional<FileId> leave_out_;
  std::atomic<bool> left_out_ = false;
  Listing& listing_;
  TaskPool pool_;
};

}  // namespace

unsigned walker_count(const Job& job) {
  return std::min(std::max(job.threads(), min_walkers), descriptor_allowance());
}

std::pair<EntryKind, std::uint64_t> examine(const File& folder, const std::string& path) {
  struct stat status{};
  if (persistently([&] { return fstatat(folder.descriptor(), path.c_str(), &status, 0); }) != 0) {
    const int error = errno;
    if (const auto kind = entry_kind_for(error)) return {*kind, 0};
    if (error == ENAMETOOLONG) return {EntryKind::missing, 0};
    throw io_error(folder.path() / path, "examine it", error);
  }
  if (S_ISREG(status.st_mode)) return {EntryKind::file, status.st_size};
  return {S_ISDIR(status.st_mode) ? EntryKind::folder : EntryKind::special, 0};
}

bool walk_sources(Job& job, const Sources& sources, const Path& leave_out, Listing& listing) {
  return Walker(job, sources, leave_out, listing).run();
}

}  // namespace shard
