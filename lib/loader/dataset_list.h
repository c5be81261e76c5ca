// DatasetList: the datasets of a Loader, concatenated or mixed by weight.
#pragma once

#include "loader/sample_ring.h"
#include "reader/catalog.h"

namespace shard::loading {

/// Numbers shards and samples through all datasets, in their order. Thread-safe.
class DatasetList {
 public:
  static constexpr std::size_t max_mixed = 256;
  /// How many times over an epoch may take a dataset.
  static constexpr std::uint64_t max_passes = 100'000;

  struct ShardPlace {
    std::size_t dataset = 0;
    std::size_t shard = 0;  ///< As the dataset's catalog numbers it.
  };

  /// Without `weights`, the datasets are concatenated. Throws a usage Error for bad weights.
  explicit DatasetList(std::vector<std::shared_ptr<const Catalog>> catalogs,
                       const std::vector<double>& weights = {});

  [[nodiscard]] const auto& catalogs() const { return catalogs_; }
  /// One pool for a concatenation, and one for each dataset of a mix.
  [[nodiscard]] const std::vector<SamplePool>& pools() const { return pools_; }
  [[nodiscard]] std::uint64_t samples() const { return first_samples_.back(); }
  /// How many samples an epoch takes from a dataset.
  [[nodiscard]] std::uint64_t draws(std::size_t dataset) const;

  [[nodiscard]] ShardPlace place(std::size_t shard) const;
  /// As in Catalog.
  [[nodiscard]] std::size_t number_in_index(std::size_t shard, std::uint64_t position) const;
  [[nodiscard]] Catalog::SamplePosition locate(std::uint64_t sample) const;

  /// The first dataset's classes, followed by the other datasets' new names.
  [[nodiscard]] const std::vector<std::string>& classes() const { return classes_; }
  /// The position in classes() of each of a dataset's own classes. Empty if no position differs.
  [[nodiscard]] std::span<const std::int64_t> label_map(std::size_t dataset) const {
    return label_maps_[dataset];
  }

 private:
  void draw_by_weight(const std::vector<double>& weights);
  void merge_classes();

  std::vector<std::shared_ptr<const Catalog>> catalogs_;
  std::vector<std::size_t> first_shards_;        ///< By dataset.
  std::vector<std::uint64_t> first_samples_{0};  ///< By shard, followed by the total.
  std::vector<SamplePool> pools_;
  std::vector<std::string> classes_;
  std::vector<std::vector<std::int64_t>> label_maps_;
  bool has_subsets_ = false;
};

}  // namespace shard::loading
