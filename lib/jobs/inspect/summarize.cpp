// The summarize job: counts the fields, sizes, durations and labels of each split.
#include <shard/inspect.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_map>

#include "formats/media/kind.h"
#include "query/indexed_samples.h"
#include "query/query.h"

namespace shard {
namespace {

/// Sums integers, so that the result does not depend on the order of the shards.
struct RangeTally {
  std::uint64_t count = 0;
  std::uint64_t sum = 0;
  std::uint64_t least = std::numeric_limits<std::uint64_t>::max();
  std::uint64_t most = 0;

  void add(std::uint64_t value) { merge({1, value, value, value}); }
  void merge(const RangeTally& other) {
    *this = {count + other.count, sum + other.sum, std::min(least, other.least),
             std::max(most, other.most)};
  }
  [[nodiscard]] std::optional<ValueRange> range(double unit = 1) const {
    if (count == 0) return std::nullopt;
    return ValueRange{static_cast<double>(least) / unit,
                      static_cast<double>(sum) / static_cast<double>(count) / unit,
                      static_cast<double>(most) / unit};
  }
};

/// Counts each value, and gives up for good once there are more than `Limit` different ones.
template <class Value, std::size_t Limit>
struct BoundedCounts {
  std::unordered_map<Value, std::uint64_t> counts;
  bool has_overflowed = false;

  void add(Value value, std::uint64_t count = 1) {
    if (!has_overflowed) counts[value] += count;
    if (counts.size() > Limit) *this = {{}, true};
  }
  void merge(const BoundedCounts& other) {
    if (other.has_overflowed) *this = other;
    for (const auto& [value, count] : other.counts) add(value, count);
  }
};

struct FieldTally {
  static constexpr double microseconds = 1e6;

  RangeTally bytes;
  RangeTally width;
  RangeTally height;
  RangeTally duration;
  BoundedCounts<std::uint64_t, 100'000> sizes;  ///< The width is in the upper half.
  std::uint64_t unmeasured = 0;

  void add(SampleView& sample, std::size_t member) {
    const auto [field, size, crc] = sample.member(member);
    bytes.add(size);
    const MediaKind kind = media_kind(field);
    if (kind == MediaKind::none) return;
    const auto media = kind == MediaKind::image ? std::nullopt : sample.media(member);
    auto pixels = kind == MediaKind::image ? sample.image_size(member) : std::nullopt;
    unmeasured += media || pixels ? 0U : 1U;
    if (media)
      duration.add(static_cast<std::uint64_t>(std::llround(media->duration * microseconds)));
    if (media && media->width > 0) pixels = {media->width, media->height};
    if (!pixels) return;
    width.add(pixels->width);
    height.add(pixels->height);
    sizes.add((std::uint64_t{pixels->width} << 32) | pixels->height);
  }

  void merge(const FieldTally& other) {
    bytes.merge(other.bytes);
    width.merge(other.width);
    height.merge(other.height);
    duration.merge(other.duration);
    sizes.merge(other.sizes);
    unmeasured += other.unmeasured;
  }

  [[nodiscard]] FieldSummary summary(const std::string& field) const {
    FieldSummary out{field,
                     bytes.count,
                     bytes.sum,
                     bytes.range().value_or(ValueRange()),
                     width.range(),
                     height.range(),
                     {},
                     duration.range(microseconds),
                     static_cast<double>(duration.sum) / microseconds,
                     unmeasured};
    std::vector<std::pair<std::uint64_t, std::uint64_t>> common(5);
    common.erase(std::ranges::partial_sort_copy(sizes.counts, common,
                                                [](const auto& one, const auto& other) {
                                                  return std::pair(other.second, one.first) <
                                                         std::pair(one.second, other.first);
                                                })
                     .out,
                 common.end());
    for (const auto& [size, count] : common) {
      out.common_sizes.emplace_back(
          ImageSize{static_cast<std::uint32_t>(size >> 32), static_cast<std::uint32_t>(size)},
          count);
    }
    return out;
  }
};

struct SplitTally {
  std::uint64_t samples = 0;
  std::uint64_t unlabelled = 0;
  std::map<std::string, FieldTally, std::less<>> fields;
  BoundedCounts<std::int64_t, 2'000'000> labels;

  void add(SampleView& sample) {
    ++samples;
    for (std::size_t i = 0; i < sample.members(); ++i) {
      const std::string_view field = sample.member(i).field;
      auto found = fields.find(field);
      if (found == fields.end()) found = fields.emplace(field, FieldTally()).first;
      found->second.add(sample, i);
    }
    const std::optional<std::int64_t> label = sample.label();
    label ? labels.add(*label) : static_cast<void>(++unlabelled);
  }

  void merge(const SplitTally& other) {
    samples += other.samples;
    unlabelled += other.unlabelled;
    for (const auto& [field, tally] : other.fields) fields[field].merge(tally);
    labels.merge(other.labels);
  }
};

}  // namespace

SummaryResult summarize(const SummaryOptions& options, const Runtime& runtime) {
  Job job(runtime);
  FindingLog findings;
  const std::shared_ptr<const Catalog> catalog =
      open_selection(job, options.dataset, options.where, findings);
  std::mutex mutex;
  std::map<std::string, SplitTally> tallies;
  for_each_shard(job, "counting", *catalog, [&](IndexedSamples& samples) {
    SplitTally own;
    for (; samples.next(); own.add(samples)) job.checkpoint();
    const std::scoped_lock lock(mutex);
    tallies[std::string(samples.split())].merge(own);
  });
  SummaryResult result{.dataset = describe(catalog->manifest()), .findings = findings.findings()};
  for (const ShardEntry& shard : catalog->manifest().shards) {
    if (!result.splits.empty() && result.splits.back().split == shard.split) continue;
    const SplitTally& tally = tallies[shard.split];
    SplitSummary& split = result.splits.emplace_back(SplitSummary{shard.split, tally.samples});
    for (const auto& [field, own] : tally.fields) split.fields.push_back(own.summary(field));
    split.labels.insert(tally.labels.counts.begin(), tally.labels.counts.end());
    split.unlabelled = tally.unlabelled;
  }
  return result;
}

}  // namespace shard
