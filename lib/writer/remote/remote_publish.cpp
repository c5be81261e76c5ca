// Completes the pending uploads, remakes the shards that rebalancing has changed, and stores the
// indexes and, last, the manifest.
#include "writer/remote/remote_publish.h"

#include "formats/common/crc32c.h"
#include "formats/manifest/counts.h"
#include "io/record_file.h"
#include "io/store/status_cache.h"
#include "writer/remote/remote_journal.h"
#include "writer/remote/remote_staging.h"
#include "writer/staging/staged_shard.h"

namespace shard {
namespace {

/// Each takes about 50 MB.
constexpr std::size_t shards_remade_at_once = 2;
/// Each takes twice the size of its index, which is usually under 1 MB.
constexpr std::size_t indexes_stored_at_once = 16;

Path journal_folder(const StagingDir& staging) { return staging.path() / journal_object; }

std::string hidden_name(std::string_view name) { return hidden_folder("") / name; }

/// The last chance to stop while the old dataset is whole.
void require_pending(RemoteStaging& remote, const Uploads& uploads) {
  remote.lease().require_held();
  std::vector<const Uploads::value_type*> all;
  all.reserve(uploads.size());
  for (const auto& named : uploads) all.push_back(&named);
  for_each_remote(all.size(), [&](std::size_t i) {
    if (remote.store().is_pending(all[i]->second)) return;
    throw Error(
        ErrorKind::io, {.path = remote.dataset().child(all[i]->first).path()},
        "the upload of this shard has been aborted, perhaps by a lifecycle rule of the bucket");
  });
}

class StorePublisher {
 public:
  explicit StorePublisher(const StagingDir& staging)
      : staging_(staging),
        remote_(*staging.remote()),
        folder_(journal_folder(staging)),
        journal_(RemoteJournal::load(folder_)),
        manifest_(load_manifest(folder_).value()) {
    for (const ShardEntry& shard : manifest_.shards) entries_[shard.name] = &shard;
  }

  /// The old manifest goes first and the new one comes last, so no reader takes a mixture for a
  /// dataset. Each step is safe to repeat until the next has changed something.
  void run() {
    const bool has_recipes = !std::ranges::all_of(
        journal_.shards, [](const auto& shard) { return shard.recipe.pieces.empty(); });
    if (!has_recipes || !remote_.has(remade_object)) {
      remove(manifest_name);
      complete(journal_.uploads);
      if (has_recipes) remake_shards();
    }
    if (has_recipes) {
      remote_.lease().require_held();
      complete(load_remade());
    }
    remove_old_files();
    const auto counts = encode_count_files(manifest_);
    for_each_remote(counts.size() + 2, [&](std::size_t i) {
      if (i == 0) return store_indexes();
      if (i == 1) return store_file(folder_ / skipped_name, hidden_name(skipped_name));
      const auto& [name, content] = *std::next(counts.begin(), static_cast<std::ptrdiff_t>(i - 2));
      remote_.store().put(remote_.dataset().child(name).key, as_bytes(content), std::nullopt);
    });
    remote_.lease().require_held();
    store_file(folder_ / manifest_name, manifest_name);
  }

 private:
  static constexpr std::string_view remade_object = "remade";

  void remove(std::string_view name) const {
    remote_.store().remove(remote_.dataset().child(name).key);
  }

  void store_file(const Path& path, std::string_view name) const {
    const File file = File::open(path);
    const std::unique_ptr<ObjectWriter> writer = remote_.make_writer(name, file.size());
    append_range(file, 0, file.size(), *writer);
    writer->store();
  }

  void complete(const Uploads& uploads) const {
    std::vector<Upload> all;
    for (const auto& [name, upload] : uploads)
      all.emplace_back(upload).key = remote_.dataset().child(name).key;
    for_each_remote(all.size(), [&](std::size_t i) { remote_.complete(all[i]); });
  }

  /// The new uploads stay pending until all are there, because they replace each other's sources.
  void remake_shards() const {
    std::mutex mutex;
    Uploads remade;
    for_each_remote(
        journal_.shards.size(),
        [&](std::size_t i) {
          const RemoteJournal::NewShard& shard = journal_.shards[i];
          if (shard.recipe.pieces.empty()) return;
          const Upload upload = remake(*entries_.at(shard.name), shard.recipe);
          const std::scoped_lock lock(mutex);
          remade[shard.name] = upload;
        },
        shards_remade_at_once);
    const Path folder = staging_.path() / remade_object;
    make_folder(folder);
    save_record(folder / remade_object, encode_uploads(remade));
    remote_.save(folder, remade_object);
  }

  [[nodiscard]] Upload remake(const ShardEntry& shard, const ShardRecipe& recipe) const {
    for (int attempt = 0; attempt < 2; ++attempt) {
      const std::unique_ptr<ObjectWriter> writer = remote_.make_writer(shard.name, shard.bytes);
      for (const auto& [source, offset, size] : recipe.pieces)
        append_range(File::open(remote_.dataset().child(source).path()), offset, size, *writer);
      writer->append(std::vector<std::byte>(recipe.zeros));
      if (Upload upload = writer->finish(); upload.size == shard.bytes && upload.crc == shard.crc)
        return upload;
    }
    throw Error(
        ErrorKind::io, {.path = remote_.dataset().child(shard.name).path()},
        "this shard was read back from the store with other bytes than were uploaded. Check "
        "the network, and run the command again");
  }

  [[nodiscard]] Uploads load_remade() const {
    const Path folder = staging_.path() / remade_object;
    if (file_type(folder) == FileType::missing) remote_.fetch(remade_object, folder);
    const std::optional<std::string> bytes = load_record(folder / remade_object);
    if (!bytes) throw DamagedRecord(remote_.object(remade_object).path());
    ByteReader reader(*bytes);
    return parse_uploads(reader);
  }

  /// A name that is taken again must not be removed: in some stores that ends its pending upload.
  void remove_old_files() const {
    std::set<std::string> names;
    const auto add = [&](const std::string& name) {
      names.insert({name, hidden_name(index_name(name)), hidden_name(dali_name(name))});
    };
    std::ranges::for_each(journal_.retired, add);
    for (const auto& [name, upload] : journal_.uploads) {
      if (!entries_.contains(name)) names.insert(name);
    }
    for (const ShardEntry& shard : manifest_.shards) {
      names.erase(shard.name);
      names.erase(hidden_name(index_name(shard.name)));
      if (shard.has_dali_index()) names.erase(hidden_name(dali_name(shard.name)));
    }
    const std::vector<std::string> old(names.begin(), names.end());
    if (!old.empty()) remote_.lease().require_held();
    for_each_remote(old.size(), [&](std::size_t i) { remove(old[i]); });
  }

  void store_indexes() const {
    std::vector<std::string> staged;
    staged.reserve(journal_.shards.size());
    for (const auto& shard : journal_.shards) staged.push_back(shard.staged);
    staging_.fetch_shards(staged);
    std::vector<std::pair<Path, std::string>> files;
    for (const auto& [name, staged_as, recipe] : journal_.shards) {
      ShardEntry entry = *entries_.at(name);
      entry.name = staged_as;
      const Path folder = recipe.zeros > 0 ? folder_ : staging_.folder_of(staged_as);
      load_staged_index(folder, entry);  // a late run of its part may have replaced the folder
      files.emplace_back(folder / index_name(staged_as), hidden_name(index_name(name)));
      if (entry.has_dali_index())
        files.emplace_back(folder / dali_name(staged_as), hidden_name(dali_name(name)));
    }
    for_each_remote(
        files.size(), [&](std::size_t i) { store_file(files[i].first, files[i].second); },
        indexes_stored_at_once);
  }

  const StagingDir& staging_;
  RemoteStaging& remote_;
  Path folder_;
  RemoteJournal journal_;
  Manifest manifest_;
  std::map<std::string, const ShardEntry*> entries_;
};

}  // namespace

void commit_to_store(const StagingDir& staging, const Manifest& manifest,
                     const std::vector<StagedRename>& renames,
                     const std::set<std::string>& retired) {
  const Path folder = journal_folder(staging);
  make_folder(folder);
  RemoteJournal journal;
  std::ranges::copy_if(retired, std::back_inserter(journal.retired), stays_in_folder);
  const auto need = [&](const std::string& shard) -> const Upload& {
    return journal.uploads[shard] = load_upload(staging.folder_of(shard) / staged_name(shard));
  };
  for (const auto& [staged, is_rebalanced, name] : renames) {
    ShardRecipe& recipe = journal.shards.emplace_back(name, staged).recipe;
    if (is_rebalanced) {
      const Path indexes = rebalanced_folder(staging.folder_of(staged));
      recipe = load_recipe(indexes);
      for (const ShardPiece& piece : recipe.pieces) need(piece.shard);
      for (const std::string& index : {index_name(staged), dali_name(staged)})
        rename_if_there(indexes / index, folder / index);
    } else if (const std::uint64_t size = need(staged).size; name != staged) {
      recipe.pieces = {{staged, 0, size}};
    }
  }
  require_pending(*staging.remote(), journal.uploads);
  journal.save(folder);
  rename_file(staging.path() / skipped_name, folder / skipped_name);
  write_file(folder / manifest_name, encode_manifest(manifest));
  staging.remote()->save(folder, journal_object);
}

void roll_forward_in_store(const StagingDir& staging) { StorePublisher(staging).run(); }

}  // namespace shard
