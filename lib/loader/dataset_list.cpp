// Turns weights into numbers of samples, and matches the datasets' classes by name.
#include "loader/dataset_list.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "base/message.h"
#include "base/wording.h"

namespace shard::loading {

DatasetList::DatasetList(std::vector<std::shared_ptr<const Catalog>> catalogs,
                         const std::vector<double>& weights)
    : catalogs_(std::move(catalogs)) {
  require_usage(!catalogs_.empty(), "a Loader needs at least one dataset");
  for (const std::shared_ptr<const Catalog>& catalog : catalogs_) {
    first_shards_.push_back(first_samples_.size() - 1);
    if (pools_.empty() || !weights.empty()) pools_.push_back({.first_shard = first_shards_.back()});
    for (std::size_t shard = 0; shard < catalog->manifest().shards.size(); ++shard) {
      pools_.back().shard_samples.push_back(catalog->samples_in(shard));
      first_samples_.push_back(samples() + catalog->samples_in(shard));
    }
    pools_.back().draws += catalog->samples();
    has_subsets_ = has_subsets_ || !catalog->subsets().empty();
  }
  if (!weights.empty()) draw_by_weight(weights);
  merge_classes();
}

void DatasetList::draw_by_weight(const std::vector<double>& weights) {
  require_usage(weights.size() == catalogs_.size(), "give every dataset a weight, or none of them");
  require_usage(weights.size() <= max_mixed,
                "at most {} datasets can be mixed by weight, not {}. Merge some of them with "
                "`shardpack convert`",
                max_mixed, with_commas(weights.size()));
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  require_usage(std::isfinite(total) && std::ranges::min(weights) > 0,
                "every weight must be a finite number above 0");
  double sum = 0;
  std::uint64_t drawn = 0;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    sum += weights[i];
    const auto end =
        static_cast<std::uint64_t>(std::llround(sum / total * static_cast<double>(samples())));
    const std::uint64_t draws = pools_[i].draws = end - std::exchange(drawn, end);
    if (draws == 0) {
      throw_usage_error(catalogs_[i]->folder(),
                        message("with the weight {}, an epoch of {} would have none from this "
                                "dataset. Raise its weight, or leave it out",
                                weights[i], counted(samples(), "sample")));
    }
    if (draws > max_passes * catalogs_[i]->samples()) {
      throw_usage_error(catalogs_[i]->folder(),
                        message("with the weight {}, an epoch would repeat this dataset more than "
                                "{} times. Lower its weight",
                                weights[i], with_commas(max_passes)));
    }
  }
}

void DatasetList::merge_classes() {
  std::unordered_map<std::string_view, std::int64_t> numbers;
  for (const std::shared_ptr<const Catalog>& catalog : catalogs_) {
    const std::vector<std::string>& own = catalog->manifest().classes;
    std::vector<std::int64_t>& map = label_maps_.emplace_back();
    // Compared by position first, because two classes may have the same name, as in ImageNet.
    const auto [new_name, known] = std::ranges::mismatch(own, classes_);
    const bool is_renumbered = new_name != own.end() && known != classes_.end();
    for (auto name = is_renumbered ? own.begin() : new_name; name != own.end(); ++name) {
      const auto [found, is_new] = numbers.emplace(*name, std::ssize(classes_));
      if (is_new || !is_renumbered) classes_.push_back(*name);
      if (!is_renumbered) continue;
      const bool is_in_place = map.size() < classes_.size() && classes_[map.size()] == *name;
      map.push_back(is_in_place ? std::ssize(map) : found->second);
    }
  }
}

std::uint64_t DatasetList::draws(std::size_t dataset) const {
  return pools_.size() > 1 ? pools_[dataset].draws : catalogs_[dataset]->samples();
}

DatasetList::ShardPlace DatasetList::place(std::size_t shard) const {
  const auto first = std::prev(std::ranges::upper_bound(first_shards_, shard));
  return {static_cast<std::size_t>(first - first_shards_.begin()), shard - *first};
}

Catalog::SamplePosition DatasetList::locate(std::uint64_t sample) const {
  const auto first = std::prev(std::ranges::upper_bound(first_samples_, sample));
  const auto shard = static_cast<std::size_t>(first - first_samples_.begin());
  return {shard, number_in_index(shard, sample - *first)};
}

std::size_t DatasetList::number_in_index(std::size_t shard, std::uint64_t position) const {
  if (!has_subsets_) return position;
  const auto [dataset, own] = place(shard);
  return catalogs_[dataset]->number_in_index(own, position);
}

}  // namespace shard::loading
