// Histograms: the distributions of sample sizes, image sizes, quality scores and durations.
#pragma once

#include "jobs/audit/audit_config.h"
#include "jobs/audit/sample_record.h"

namespace shard::audit {

class Histograms {
 public:
  void add(const SampleRecord& record);
  /// Each histogram runs from its first non-empty bin to its last.
  [[nodiscard]] std::map<std::string, std::vector<Bin>> bins() const;

 private:
  using BinCounts = std::map<int, std::map<std::string, std::uint64_t>>;  ///< By bin, by split.

  void add(const MediaInfo& media, const std::string& split);

  std::map<std::string_view, BinCounts> sizes_;
  std::map<std::string_view, BinCounts> scores_;
  std::map<std::string_view, BinCounts> durations_;
  std::map<std::string_view, BinCounts> values_;  ///< With a bin for each value that occurs.
};

}  // namespace shard::audit
