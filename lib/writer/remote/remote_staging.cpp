// Keeps the working objects of a dataset in a store, and a note of each upload that has begun.
#include "writer/remote/remote_staging.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dataset/dataset_files.h"
#include "formats/common/text.h"
#include "io/record_file.h"
#include "io/store/object_listing.h"
#include "io/store/status_cache.h"

namespace shard {
namespace {

constexpr std::string_view upload_notes = "uploads";
constexpr std::uint64_t max_note_bytes = 64 << 10;

std::string mirror_prefix() { return fmt::format("shardpack-work-{}-", geteuid()); }

/// Those of killed processes. A live one holds its lock before it makes the hidden folder.
void remove_dead_mirrors() {
  for (const std::string& name : probe_folder(temporary_folder())) {
    const Path folder = temporary_folder() / name;
    struct stat status{};
    if (!name.starts_with(mirror_prefix()) || lstat(folder.c_str(), &status) != 0 ||
        !S_ISDIR(status.st_mode) || status.st_uid != geteuid()) {
      continue;
    }
    try {
      if (file_type(hidden_folder(folder)) == FileType::folder &&
          !File::open(folder / "lock").is_locked(0))
        remove_tree(folder);
    } catch (const Error&) {
      continue;  // another process is removing it
    }
  }
}

}  // namespace

RemoteStaging::RemoteStaging(const Url& dataset, bool takes_lease)
    : dataset_(dataset),
      work_(Url::parse(staging_path(dataset.path())).value()),
      store_(writable_store_of(dataset)),
      local_folder_(temporary_folder() / (mirror_prefix() + unique_name())) {
  if (takes_lease) lease_.emplace(dataset);
  remove_dead_mirrors();
  if (mkdir(local_folder_.c_str(), 0700) != 0)
    throw io_error(temporary_folder(), "create a temporary folder in this folder", errno);
  local_lock_ = File::create(local_folder_ / "lock");
  std::ignore = local_lock_.try_lock(0, File::Lock::exclusive);
  make_folder(staging_path(local_folder_));
}

RemoteStaging::~RemoteStaging() {
  std::error_code left_for_later;
  std::filesystem::remove_all(local_folder_, left_for_later);
}

bool RemoteStaging::has(std::string_view name) const {
  return store_.status(object(name).key).type == FileType::file;
}

void RemoteStaging::require_planned(const std::function<void()>& undo) const {
  if (lease_ || has(plan_object)) return;
  undo();
  throw Error(
      ErrorKind::io, {.path = dataset_.path()},
      "the plan was removed while this part was running. Plan again, then run the part again");
}

void RemoteStaging::save(const Path& folder, std::string_view name) {
  if (name == plan_object || name == journal_object) lease().require_held();
  if (lease_) lease_->require_not_lost();
  upload_folder(folder, object(name), [this](const Upload& upload) { note(upload); });
  require_planned([&] { store_.remove(object(name).key); });
}

Url RemoteStaging::note_of(const Upload& upload) const {
  return object(upload_notes).child(fmt::format("{:016x}", hash64(upload.id, hash64(upload.key))));
}

void RemoteStaging::note(const Upload& upload) {
  std::string bytes;
  put_upload(bytes, upload);
  store_.put(note_of(upload).key, as_bytes(bytes), std::nullopt);
  require_planned([&] {
    store_.abort(upload);
    store_.remove(note_of(upload).key);
  });
  const std::scoped_lock lock(mutex_);
  begun_.insert(upload.id);
}

std::unique_ptr<ObjectWriter> RemoteStaging::make_writer(std::string_view name,
                                                         std::uint64_t expected_bytes,
                                                         std::size_t header_bytes) {
  if (lease_) lease_->require_not_lost();
  return std::make_unique<ObjectWriter>(
      dataset_.child(name), expected_bytes, [this](const Upload& upload) { note(upload); },
      header_bytes);
}

bool RemoteStaging::is_pending(const Upload& upload) {
  if (const std::scoped_lock lock(mutex_); begun_.contains(upload.id)) return true;
  // The work may have been copied here from another folder, without its uploads.
  return upload.key.starts_with(dataset_.prefix()) && store_.is_pending(upload);
}

void RemoteStaging::complete(const Upload& upload) {
  complete_upload(dataset_, upload);
  const std::scoped_lock lock(mutex_);
  completed_.insert(note_of(upload).key);
}

void RemoteStaging::clear() {
  std::set<std::string> keys;
  list_objects(work_, [&](std::span<const ListedObject> objects) {
    const std::scoped_lock lock(mutex_);
    for (const ListedObject& found : objects) keys.insert(found.key);
  });
  if (keys.empty()) return;
  lease().require_held();
  const auto remove_if_listed = [&](std::string_view name) {
    if (keys.erase(object(name).key) > 0) store_.remove(object(name).key);
  };
  // Without the plan, the shards do not count. Without the journal, its marks do not.
  remove_if_listed(plan_object);
  remove_if_listed(journal_object);
  const std::vector<std::string> rest(keys.begin(), keys.end());
  for_each_remote(rest.size(), [&](std::size_t i) {
    if (rest[i].starts_with(object(upload_notes).prefix()) && !completed_.contains(rest[i])) {
      try {
        const std::string bytes =
            read_file(Url{work_.scheme, work_.root, rest[i]}.path(), max_note_bytes).value_or("");
        ByteReader reader(bytes);
        if (const Upload upload = get_upload(reader); upload.key.starts_with(dataset_.prefix()))
          store_.abort(upload);
      } catch (const FormatError&) {  // NOLINT(bugprone-empty-catch): it names no upload
      }
    }
    store_.remove(rest[i]);
  });
}

void save_upload(const Path& path, const Upload& upload) {
  std::string bytes;
  put_upload(bytes, upload);
  save_record(path, bytes);
}

Upload load_upload(const Path& path) {
  const std::optional<std::string> bytes = load_record(path);
  if (!bytes) throw DamagedRecord(path);
  ByteReader reader(*bytes);
  return get_upload(reader);
}

}  // namespace shard
