#pragma once

#include "jobs/audit/sample_record.h"

namespace shard::audit {

class Histograms {
 public:
  void add(const SampleRecord& record);
  /// Each runs from its first bin with anything in it to its last.
  [[nodiscard]] std::map<std::string, std::vector<Bin>> bins() const;

 private:
  using Counts = std::map<int, std::uint64_t>;

  std::map<std::string_view, Counts> sizes_;
  std::map<std::string_view, Counts> scores_;
};

}  // namespace shard::audit
