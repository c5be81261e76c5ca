// Lists the sources that are folders in a store.
#include <climits>

#include "formats/common/text.h"
#include "io/store/object_listing.h"
#include "io/store/remote_file.h"
#include "source/files/walk.h"

namespace shard {
namespace {

/// A store has no folders, so they are made up from the keys, as a walk would have met them.
class ObjectWalker {
 public:
  ObjectWalker(const Job& job, const Url& folder, std::uint32_t source, const Path& leave_out,
               Listing& listing)
      : job_(job), folder_(folder), prefix_(folder.prefix()), source_(source), listing_(listing) {
    const std::optional<Url> output = Url::parse(leave_out);
    if (output && output->root == folder.root && output->scheme == folder.scheme &&
        output->prefix().starts_with(prefix_))
      left_out_ = output->prefix();
  }

  /// Returns whether the folder to leave out was found.
  bool run() {
    // A page takes about 2 MB while it is parsed.
    const std::size_t threads =
        std::clamp<std::size_t>(job_.memory_for(memory_share::folder_walk) >> 21, 1, 32);
    list_objects(
        folder_,
        [this](std::span<const ListedObject> objects) {
          job_.checkpoint();
          Listing::EntryBatch batch(listing_);
          for (const ListedObject& object : objects) take(object, batch);
          batch.flush();
        },
        threads);
    return met_left_out_;
  }

 private:
  void take(const ListedObject& object, Listing::EntryBatch& batch) {
    if (left_out_ && object.key.starts_with(*left_out_)) {
      met_left_out_ = true;
      return;
    }
    const std::string path = object.key.substr(prefix_.size());
    const bool marks_folder = object.key.ends_with('/') && object.info.size == 0;
    if (marks_folder && path.empty()) return;
    if (!stays_in_folder(marks_folder ? path.substr(0, path.size() - 1) : path) ||
        path.size() >= PATH_MAX) {
      batch.add({.path = path, .source = source_, .kind = EntryKind::unsafe_path});
      return;
    }
    if (!enter_folders(path, batch) || marks_folder) return;
    batch.add({.path = path,
               .source = source_,
               .kind = listing_.rule_out(path).value_or(EntryKind::file),
               .size = object.info.size,
               .modified = object.info.as_status().stamp.modified});
  }

  /// Returns false if one of the folders above `path` is ruled out.
  bool enter_folders(const std::string& path, Listing::EntryBatch& batch) {
    std::size_t depth = 0;
    for (std::size_t end = path.find('/'); end != std::string::npos;
         end = path.find('/', end + 1)) {
      const std::string folder = path.substr(0, end);
      const std::optional<EntryKind> kind = listing_.rule_out(folder);
      if ((kind || ++depth <= 2) && is_new(folder))
        batch.add({.path = folder, .source = source_, .kind = kind.value_or(EntryKind::folder)});
      if (kind) return false;
    }
    return true;
  }

  bool is_new(std::string_view folder) {
    const std::scoped_lock lock(mutex_);
    return reported_.insert(hash64(folder)).second;
  }

  const Job& job_;
  const Url& folder_;
  std::string prefix_;
  std::uint32_t source_;
  Listing& listing_;
  std::optional<std::string> left_out_;
  std::atomic<bool> met_left_out_ = false;
  std::mutex mutex_;
  std::set<std::uint64_t> reported_;
};

}  // namespace

bool walk_objects(const Job& job, const Sources& sources, std::uint32_t source,
                  const Path& leave_out, Listing& listing) {
  const File& folder = *sources[source].folder;
  const std::vector<std::string>& only = sources[source].only;
  if (only.empty())
    return ObjectWalker(job, folder.remote()->url(), source, leave_out, listing).run();
  Listing::EntryBatch batch(listing);
  for (const std::string& name : only) {
    const std::optional<EntryKind> kind = listing.rule_out(name);
    const Entry entry{.path = name, .source = source, .kind = kind.value_or(EntryKind::file)};
    batch.add(kind ? entry : with_status(entry, folder, name));
  }
  batch.flush();
  return false;
}

}  // namespace shard
