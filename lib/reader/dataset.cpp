#include <shard/dataset.h>

#include <algorithm>

#include "formats/common/crc32c.h"
#include "reader/catalog.h"
#include "reader/shard_cursor.h"

namespace shard {
namespace {

constexpr std::size_t piece_bytes = 4 << 20;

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
      ShardCursor(shard).read(member.offset, member.size, [&](std::string_view piece) {
        crc = crc32c(as_bytes(piece), crc);
        take(piece);
      });
  if (done != member.size || crc != member.crc32c) {
    throw wrong_member(shard.at(member.offset, sample.key), member.field, done == member.size);
  }
}

}  // namespace

class Dataset::State : public Catalog {
 public:
  using Catalog::Catalog;

  const DatasetInfo info = describe(manifest());
};

const Member* Sample::find(std::string_view field) const {
  const auto found = std::ranges::find(members, field, &Member::field);
  return found == members.end() ? nullptr : &*found;
}

Dataset::Dataset(const std::filesystem::path& folder) : state_(std::make_shared<State>(folder)) {}

const DatasetInfo& Dataset::info() const { return state_->info; }

Sample Dataset::at(std::uint64_t number) const {
  const auto [shard, sample] = state_->locate(number);
  return sample_of(state_->kept_index(shard), shard, sample);
}

std::optional<Sample> Dataset::find(std::string_view key_or_source) const {
  std::optional<Sample> by_source;
  for (std::size_t shard = 0; shard < info().shards.size() && !key_or_source.empty(); ++shard) {
    const std::shared_ptr<const Index> held = state_->index(shard);
    const Index& index = *held;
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
    const std::shared_ptr<const Index> held = state_->index(shard);
    const Index& index = *held;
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
