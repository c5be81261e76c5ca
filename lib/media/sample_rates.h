// SampleRates: counts audio files by sample rate, to warn of a dataset that mixes several.
#pragma once

#include <shard/media.h>

#include <map>
#include <mutex>

#include "base/finding_log.h"
#include "base/record.h"

namespace shard {

/// Fields such as `clean.wav` and `noisy.wav` may differ on purpose, so each is counted apart.
/// Thread-safe.
class SampleRates {
 public:
  struct RateCount {
    std::string role;  ///< The field without its extension.
    std::uint32_t rate = 0;
    std::uint64_t files = 0;
    std::string first;  ///< The smallest name.
  };

  /// Ignores a field that is not audio.
  void add(std::string_view field, const MediaInfo& info, const std::string& name);
  void add(const RateCount& count);

  [[nodiscard]] std::vector<RateCount> counts() const;
  void warn_if_mixed(FindingLog& findings) const;

 private:
  mutable std::mutex mutex_;
  std::map<std::pair<std::string, std::uint32_t>, RateCount> counts_;
};

SHARD_RECORD(SampleRates::RateCount, role, rate, files, first);

}  // namespace shard
