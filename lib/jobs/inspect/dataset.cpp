// Implements the public Dataset on a DatasetReader.
#include <shard/dataset.h>

#include <algorithm>

#include "query/query.h"
#include "reader/dataset_reader.h"

namespace shard {
namespace {

/// The streaming read() holds a member up to this size in memory, and reads a larger one twice.
constexpr std::size_t max_buffered_member_bytes = 4 << 20;

Sample sample_of(const Index& index, std::size_t shard, std::size_t number) {
  Sample sample{.key = std::string(index.key(number)), .shard = shard};
  sample.members.reserve(index.members_of(number).size());
  for (const std::size_t member : index.members_of(number)) {
    const Extent extent = index.extent(member);
    sample.members.push_back({std::string(index.field(member)), index.source(number, member),
                              extent.offset, extent.size, extent.crc});
    sample.members.back().value = index.decoded_value(member);
    sample.members.back().media = index.media(member);
    if (const auto sizes = index.image(member)) {
      sample.members.back().image_size = {sizes->width, sizes->height};
      sample.members.back().original_image_size = {sizes->original_width, sizes->original_height};
    }
  }
  return sample;
}

}  // namespace

class Dataset::State : public DatasetReader {
 public:
  explicit State(std::shared_ptr<const Catalog> catalog, Findings found = {})
      : DatasetReader(std::move(catalog)), findings(std::move(found)) {}

  const DatasetInfo info = catalog().describe();
  const Findings findings;
};

const Member* Sample::find(std::string_view field) const {
  const auto found = std::ranges::find(members, field, &Member::field);
  return found == members.end() ? nullptr : &*found;
}

Dataset::Dataset(const std::filesystem::path& folder)
    : state_(std::make_shared<State>(std::make_shared<const Catalog>(folder))) {}

Dataset Dataset::where(const std::string& expression, const Runtime& runtime) const {
  Job job(runtime);
  FindingLog found;
  auto catalog = select_samples(job, state_->catalog(), expression, found);
  Dataset selected = *this;
  selected.state_ = std::make_shared<State>(std::move(catalog), found.findings());
  return selected;
}

const Findings& Dataset::findings() const { return state_->findings; }

const DatasetInfo& Dataset::info() const { return state_->info; }

Sample Dataset::at(std::uint64_t number) const {
  const auto [shard, sample] = state_->catalog().locate(number);
  return sample_of(*state_->catalog().index(shard, /*keeps=*/true), shard, sample);
}

// Not DatasetReader::find_key(): this search also matches source paths, stops at the first shard
// that has the key, and keeps nothing in memory.
std::optional<Sample> Dataset::find(std::string_view key_or_source) const {
  std::optional<Sample> by_source;
  for (std::size_t shard = 0; shard < info().shards.size() && !key_or_source.empty(); ++shard) {
    const std::shared_ptr<const Index> index = state_->catalog().index(shard);
    for (std::size_t number = 0; number < index->samples(); ++number) {
      if (!state_->catalog().has(shard, number)) continue;
      if (index->key(number) == key_or_source) return sample_of(*index, shard, number);
      for (const std::size_t member : index->members_of(number)) {
        if (!by_source && index->source(number, member) == key_or_source)
          by_source = sample_of(*index, shard, number);
      }
    }
  }
  return by_source;
}

void Dataset::for_each(const std::function<void(const Sample&)>& visit) const {
  for (std::size_t shard = 0; shard < info().shards.size(); ++shard) {
    const std::uint64_t count = info().shards[shard].samples;
    if (count == 0) continue;
    const std::shared_ptr<const Index> index = state_->catalog().index(shard);
    for (std::uint64_t i = 0; i < count; ++i)
      visit(sample_of(*index, shard, state_->catalog().number_in_index(shard, i)));
  }
}

std::string Dataset::read(const Sample& sample, const Member& member) const {
  std::string bytes;
  state_->read_member(sample, member, AccessPattern::single,
                      [&](std::string_view piece) { bytes += piece; });
  return member.value.value_or(std::move(bytes));
}

void Dataset::read(const Sample& sample, const Member& member,
                   const std::function<void(std::string_view)>& take) const {
  if (member.size <= max_buffered_member_bytes) {
    take(read(sample, member));
    return;
  }
  state_->read_member(sample, member, AccessPattern::single, [](std::string_view) {});
  state_->read_member(sample, member, AccessPattern::reentrant, take);
}

}  // namespace shard
