// Selects a split from the manifest, numbers its samples, and loads or rebuilds the indexes.
#include "reader/catalog.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/message.h"
#include "base/wording.h"
#include "formats/index/builder.h"
#include "formats/row/row.h"
#include "io/store/store.h"
#include "reader/scan/shard_scanner.h"

namespace shard {
namespace {

/// Scans the whole shard, and verifies it against the manifest's checksum.
Index rebuild_index(ShardFile shard) {
  shard.bytes = require_present(shard).size;
  IndexBuilder builder(false);
  const auto add = [&](const ScannedSample& sample) {
    builder.add_sample(sample.key);
    for (const ScannedMember& member : sample.members) {
      builder.add_member(member.field, "", member.extent);
      if (member.is_decoded) builder.add_decoded_value(member.payload);
    }
  };
  const Runtime runtime{.threads = 1, .memory_bytes = row::max_record_bytes};
  Job job(runtime);
  const std::unique_ptr<Engine> engine = make_inline_engine();
  FindingLog log;
  scan_shard(job, {.engine = engine.get()}, BlockRing(1, 4 << 20), shard, log,
             {.take = add, .wants_checksums = true});
  require_no_error(log);
  return builder.finish(shard.recorded->uncompressed_bytes, shard.recorded->uncompressed_crc);
}

Index load_or_rebuild_index(const ShardFile& shard) {
  std::optional<Index> stored = load_index(shard.index_folder(), *shard.recorded);
  return stored ? std::move(*stored) : rebuild_index(shard);
}

Manifest manifest_of_split(const Path& folder, std::string_view split) {
  Manifest manifest = require_manifest(folder);
  std::vector<std::string> splits;
  for (const ShardEntry& shard : manifest.shards) {
    if (splits.empty() || splits.back() != shard.split) splits.push_back(shard.split);
  }
  if (split.empty() && splits.size() == 1) return manifest;
  std::erase_if(manifest.shards, [&](const ShardEntry& shard) { return shard.split != split; });
  if (!manifest.shards.empty()) return manifest;
  throw Error(ErrorKind::usage, {.path = folder},
              fmt::format("the dataset has {}. Pass split= with one of: {}",
                          split.empty() ? "several splits" : fmt::format("no split '{}'", split),
                          listed(splits, 20)));
}

}  // namespace

Catalog::Catalog(const Path& folder, std::optional<std::string_view> split, FileOpener opener)
    : folder_(accept_path(folder)),
      opener_(std::move(opener)),
      manifest_(std::make_shared<const Manifest>(split ? manifest_of_split(folder_, *split)
                                                       : require_manifest(folder_))),
      indexes_(manifest_->shards.size()),
      is_one_split_(split.has_value()) {
  for (const ShardEntry& shard : manifest_->shards) ends_.push_back(samples() + shard.samples);
}

Catalog::Catalog(Path name, Manifest manifest, ShardList list)
    : folder_(std::move(name)),
      list_(std::move(list)),
      manifest_(std::make_shared<const Manifest>(std::move(manifest))),
      indexes_(manifest_->shards.size()) {
  for (const ShardEntry& shard : manifest_->shards) ends_.push_back(samples() + shard.samples);
}

Catalog::Catalog(const Catalog& whole, std::vector<SampleSubset> subsets)
    : folder_(whole.folder_),
      opener_(whole.opener_),
      list_(whole.list_),
      manifest_(whole.manifest_),
      subsets_(std::move(subsets)),
      indexes_(manifest_->shards.size()),
      is_one_split_(whole.is_one_split_) {
  for (const SampleSubset& subset : subsets_) ends_.push_back(samples() + subset.size());
  if (samples() == manifest_->samples()) subsets_.clear();
}

bool Catalog::overlaps(const Catalog& other) const {
  return subsets_.empty() || other.subsets_.empty() ||
         !std::ranges::equal(subsets_, other.subsets_, &SampleSubset::is_disjoint_from);
}

DatasetInfo Catalog::describe() const {
  DatasetInfo info = shard::describe(*manifest_);
  info.samples = samples();
  for (std::size_t i = 0; i < info.shards.size(); ++i) info.shards[i].samples = samples_in(i);
  return info;
}

std::uint64_t Catalog::identity(std::uint64_t seed) const {
  for (const ShardEntry& shard : manifest_->shards)
    seed = hash64(fmt::format("{} {}", shard.uncompressed_crc, shard.samples), seed);
  for (const SampleSubset& subset : subsets_) seed = hash64(subset.encoded(), seed);
  return seed;
}

ShardFile Catalog::shard(std::size_t number) const {
  if (list_) return list_->shard(number);
  ShardFile shard = recorded_shard(folder_, manifest_, manifest_->shards.at(number));
  shard.opener = opener_;
  return shard;
}

Catalog::SamplePosition Catalog::locate(std::uint64_t sample) const {
  if (sample >= samples()) {
    throw_usage_error(
        folder_, message("sample number {} is out of range. The number of samples is {}", sample,
                         with_commas(samples())));
  }
  const auto shard =
      static_cast<std::size_t>(std::ranges::upper_bound(ends_, sample) - ends_.begin());
  return {shard, number_in_index(shard, sample - (shard == 0 ? 0 : ends_[shard - 1]))};
}

std::shared_ptr<const Index> Catalog::index(std::size_t shard, bool keeps) const try {
  IndexSlot& slot = indexes_.at(shard);
  const std::scoped_lock lock(slot.mutex);
  std::shared_ptr<const Index> index = slot.shared.lock();
  if (!index) {
    index = std::make_shared<const Index>(list_ ? list_->index(shard)
                                                : load_or_rebuild_index(this->shard(shard)));
    slot.shared = index;
  }
  if (keeps) slot.kept = index;
  return index;
} catch (const Error&) {
  require_unchanged(shard);
  throw;
}

std::shared_ptr<const Manifest> Catalog::latest_manifest() const try {
  if (list_) return manifest_;
  const FileStatus status = file_status(manifest_path(folder_, manifest_->is_adopted));
  const std::scoped_lock lock(latest_mutex_);
  if (!latest_ || status.type == FileType::missing || status.stamp != latest_stamp_) {
    Manifest latest = load_manifest(folder_).value_or(Manifest());
    std::erase_if(latest.shards, [&](const ShardEntry& shard) {
      return is_one_split_ && shard.split != manifest_->shards.front().split;
    });
    const bool is_same = latest.shards == manifest_->shards && latest.classes == manifest_->classes;
    latest_ = is_same ? manifest_ : std::make_shared<const Manifest>(std::move(latest));
    latest_stamp_ = status.stamp;
  }
  return latest_;
} catch (const Error&) {
  return manifest_;  // a damaged or unreadable manifest does not indicate an edit
}

bool Catalog::has_changed() const { return latest_manifest() != manifest_; }

void Catalog::require_unchanged(std::size_t shard) const {
  const std::shared_ptr<const Manifest> latest = latest_manifest();
  if (latest == manifest_) return;
  if (std::ranges::find(latest->shards, manifest_->shards.at(shard)) == latest->shards.end())
    throw DatasetChangedError(folder_);
}

FileStamp require_present(const ShardFile& shard) {
  const FileStatus status = file_status(shard.path);
  if (status.type != FileType::missing) return status.stamp;
  throw Error(ErrorKind::data, shard.at(), "the shard is missing. Restore the shard from a copy");
}

std::unique_ptr<ReadableFile> open_present(const ShardFile& shard) try {
  return shard.open();
} catch (const Error& error) {
  if (!is_outage(error)) require_present(shard);
  throw;
}

}  // namespace shard
