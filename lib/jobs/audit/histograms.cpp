// The bins of the histograms: logarithmic for sizes, linear for scores.
#include "jobs/audit/histograms.h"

namespace shard::audit {
namespace {

constexpr int score_bins = 20;

/// Two bins to a doubling: 0, 1, 2, 3, 4, 6, 8, 12, 16 and so on.
int size_bin(std::uint64_t size) {
  if (size < 2) return static_cast<int>(size);
  const int top = 63 - std::countl_zero(size);
  return (2 * top) + static_cast<int>((size >> (top - 1)) & 1);
}

double size_edge(int bin) { return bin < 2 ? bin : std::ldexp(2 + (bin % 2), (bin / 2) - 1); }

/// Durations have the bins of sizes, in eighths of a second.
constexpr double duration_units = 8;

double duration_edge(int bin) { return size_edge(bin) / duration_units; }

int score_bin(double score) {
  return std::min(static_cast<int>(score * score_bins), score_bins - 1);
}

double score_edge(int bin) { return static_cast<double>(bin) / score_bins; }

}  // namespace

void Histograms::add(const SampleRecord& record) {
  ++sizes_["sample_bytes"][size_bin(record.bytes)][record.split];
  if (record.width > 0)
    ++sizes_["shorter_side"][size_bin(std::min(record.width, record.height))][record.split];
  if (record.media) add(*record.media, record.split);
  if (!record.scores) return;
  ++scores_["sharpness"][score_bin(record.scores->sharpness)][record.split];
  ++scores_["brightness"][score_bin(record.scores->brightness)][record.split];
  ++scores_["contrast"][score_bin(record.scores->contrast)][record.split];
}

void Histograms::add(const MediaInfo& media, const std::string& split) {
  const double units = media.duration > 0 ? std::min(media.duration * duration_units, 1e12) : 0;
  ++durations_["duration"][size_bin(static_cast<std::uint64_t>(units))][split];
  if (media.sample_rate > 0) {
    ++values_["sample_rate"][static_cast<int>(std::min(media.sample_rate, 1U << 30))][split];
    ++values_["channels"][static_cast<int>(std::min(media.channels, 1U << 30))][split];
  }
  if (media.width == 0) return;
  ++sizes_["frames"][size_bin(media.frames)][split];
  ++sizes_["video_shorter_side"][size_bin(std::min(media.width, media.height))][split];
}

std::map<std::string, std::vector<Bin>> Histograms::bins() const {
  std::map<std::string, std::vector<Bin>> all;
  for (const auto& [histograms, edge] :
       {std::pair(&sizes_, &size_edge), std::pair(&scores_, &score_edge),
        std::pair(&durations_, &duration_edge)}) {
    for (const auto& [name, counts] : *histograms) {
      std::vector<Bin>& bins = all[std::string(name)];
      for (int bin = counts.begin()->first; bin <= counts.rbegin()->first; ++bin) {
        Bin& added = bins.emplace_back(Bin{edge(bin), edge(bin + 1)});
        if (counts.contains(bin)) added.by_split = counts.at(bin);
        for (const auto& [split, count] : added.by_split) added.count += count;
      }
    }
  }
  for (const auto& [name, counts] : values_) {
    for (const auto& [value, by_split] : counts) {
      Bin& added = all[std::string(name)].emplace_back(Bin{1.0 * value, value + 1.0, 0, by_split});
      for (const auto& [split, count] : by_split) added.count += count;
    }
  }
  return all;
}

}  // namespace shard::audit
