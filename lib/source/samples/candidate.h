#pragma once

#include <functional>

#include "source/samples/planned_sample.h"

namespace shard {

/// How a record says that a sample has no class.
inline constexpr std::uint32_t no_class = UINT32_MAX;

/// A sample on its way from grouping to the plan.
struct Candidate {
  std::string stem;
  PlannedSample sample;
  std::uint8_t split = 0;
  std::optional<std::uint32_t> class_id;
  /// It is listed as skipped already, and goes on only so that its row does not seem to lack a
  /// file.
  bool is_dropped = false;
};

using CandidateSink = std::function<void(Candidate&)>;

}  // namespace shard
