#include <fmt/core.h>
#include <shard/dataset.h>

#include <algorithm>

#include "core/words.h"
#include "formats/common/crc32c.h"
#include "formats/index/builder.h"
#include "formats/row/row.h"
#include "verify/plain_cursor.h"
#include "verify/shard_reader.h"

namespace shard {
namespace {

constexpr std::size_t piece_bytes = 4 << 20;

void require_present(const ShardFile& shard) {
  if (file_type(shard.path) == FileType::missing) {
    throw Error(ErrorKind::data, shard.at(), "the shard is missing; restore it from a copy");
  }
}

/// For a shard whose index is lost: reads it whole, against the manifest's checksum.
Index rebuild_index(ShardFile shard) {
  require_present(shard);
  shard.bytes = file_status(shard.path).stamp.size;
  IndexBuilder builder(false);
  const auto add = [&](const SeenSample& sample) {
    builder.add_sample(sample.key);
    for (const SeenMember& member : sample.members) {
      builder.add_member(member.field, "", member.extent);
      if (member.is_made) builder.add_made(member.payload);
    }
  };
  const Runtime runtime{.threads = 1, .memory_bytes = row::max_record_bytes};
  Job job(runtime);
  const std::unique_ptr<Engine> engine = make_inline_engine();
  FindingLog log;
  read_shard(job, {.engine = engine.get()}, BlockRing(1, piece_bytes), shard, log,
             {.take = add, .wants_checksums = true});
  require_no_error(log);
  return builder.finish(shard.recorded->plain_bytes, shard.recorded->plain_crc);
}

Sample sample_of(const Index& index, std::size_t shard, std::size_t number) {
  Sample sample{.key = std::string(index.key(number)), .shard = shard};
  for (const std::size_t member : index.members_of(number)) {
    const Extent extent = index.extent(member);
    sample.members.push_back({std::string(index.field(member)), index.source(number, member),
                              extent.offset, extent.size, extent.crc});
    sample.members.back().value = index.made(member);
    if (const auto picture = index.picture(member)) {
      sample.members.back().image_size = {picture->width, picture->height};
      sample.members.back().original_image_size = {picture->original_width,
                                                   picture->original_height};
    }
  }
  return sample;
}

/// Passes a member's bytes to `take`, and throws afterwards if they were not the right ones.
void read_pieces(const ShardFile& shard, const Sample& sample, const Member& member,
                 const std::function<void(std::string_view)>& take) {
  require_present(shard);
  std::uint32_t crc = 0;
  const std::uint64_t done =
      PlainCursor(shard).read(member.offset, member.size, [&](std::string_view piece) {
        crc = crc32c(as_bytes(piece), crc);
        take(piece);
      });
  if (done != member.size || crc != member.crc32c) {
    throw Error(ErrorKind::data, shard.at(member.offset, sample.key),
                fmt::format("its {} member {}; restore the shard from a copy", member.field,
                            done == member.size ? "does not match its checksum"
                                                : "is cut short, or cannot be unpacked"));
  }
}

}  // namespace

class Dataset::State {
 public:
  explicit State(const Path& folder)
      : folder_(folder),
        manifest_(std::make_shared<const Manifest>(require_manifest(folder))),
        info_(describe(*manifest_)),
        kept_(info_.shards.size()) {
    std::uint64_t samples = 0;
    for (const ShardInfo& shard : info_.shards) ends_.push_back(samples += shard.samples);
  }

  [[nodiscard]] const DatasetInfo& info() const { return info_; }

  [[nodiscard]] ShardFile shard(std::size_t number) const {
    const ShardEntry& entry = manifest_->shards.at(number);
    return {folder_ / entry.name, manifest_, &entry};
  }

  [[nodiscard]] Index load(std::size_t number) const {
    const ShardFile file = shard(number);
    std::optional<Index> index = load_index(file.index_folder(), *file.recorded);
    return index ? std::move(*index) : rebuild_index(file);
  }

  /// Keeps the indexes it loads, since access by number is seldom in order.
  Sample at(std::uint64_t number) {
    if (number >= info_.samples) {
      throw Error(
          ErrorKind::usage, {.path = folder_},
          fmt::format("there is no sample {} among its {}", number, grouped(info_.samples)));
    }
    const auto shard =
        static_cast<std::size_t>(std::ranges::upper_bound(ends_, number) - ends_.begin());
    const std::scoped_lock lock(mutex_);
    if (!kept_[shard]) kept_[shard] = std::make_unique<const Index>(load(shard));
    return sample_of(*kept_[shard], shard, number - (shard == 0 ? 0 : ends_[shard - 1]));
  }

 private:
  Path folder_;
  std::shared_ptr<const Manifest> manifest_;
  DatasetInfo info_;
  std::vector<std::uint64_t> ends_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<const Index>> kept_;
};

const Member* Sample::find(std::string_view field) const {
  const auto found = std::ranges::find(members, field, &Member::field);
  return found == members.end() ? nullptr : &*found;
}

Dataset::Dataset(const std::filesystem::path& folder) : state_(std::make_shared<State>(folder)) {}

const DatasetInfo& Dataset::info() const { return state_->info(); }

Sample Dataset::at(std::uint64_t number) const { return state_->at(number); }

std::optional<Sample> Dataset::find(std::string_view key_or_source) const {
  std::optional<Sample> by_source;
  for (std::size_t shard = 0; shard < info().shards.size() && !key_or_source.empty(); ++shard) {
    const Index index = state_->load(shard);
    for (std::size_t number = 0; number < index.samples(); ++number) {
      if (index.key(number) == key_or_source) return sample_of(index, shard, number);
      for (const std::size_t member : index.members_of(number)) {
        if (!by_source && index.source(number, member) == key_or_source) {
          by_source = sample_of(index, shard, number);
        }
      }
    }
  }
  return by_source;
}

void Dataset::for_each(const std::function<void(const Sample&)>& visit) const {
  for (std::size_t shard = 0; shard < info().shards.size(); ++shard) {
    const Index index = state_->load(shard);
    for (std::size_t number = 0; number < index.samples(); ++number) {
      visit(sample_of(index, shard, number));
    }
  }
}

std::string Dataset::read(const Sample& sample, const Member& member) const {
  std::string bytes;
  read_pieces(state_->shard(sample.shard), sample, member,
              [&](std::string_view piece) { bytes += piece; });
  return member.value.value_or(std::move(bytes));
}

void Dataset::read(const Sample& sample, const Member& member,
                   const std::function<void(std::string_view)>& take) const {
  if (member.size <= piece_bytes) {
    take(read(sample, member));
    return;
  }
  const ShardFile shard = state_->shard(sample.shard);
  read_pieces(shard, sample, member, [](std::string_view) {});
  read_pieces(shard, sample, member, take);
}

}  // namespace shard
