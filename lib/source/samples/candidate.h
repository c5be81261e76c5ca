// Candidate: a sample on its way from grouping to the plan, with its split and class.
#pragma once

#include <functional>

#include "source/samples/planned_sample.h"

namespace shard {

struct Candidate {
  std::string stem;
  PlannedSample sample;
  std::uint8_t split = 0;
  std::optional<std::uint32_t> class_id;
  /// Already listed as skipped. Kept so that the join does not report its row as unmatched.
  bool is_dropped = false;
};
SHARD_RECORD(Candidate, stem, sample, split, class_id, is_dropped);

using CandidateSink = std::function<void(Candidate&)>;

}  // namespace shard
