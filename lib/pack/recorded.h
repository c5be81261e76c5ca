// The members of what plans and done records hold.
#pragma once

#include <shard/pack.h>

#include "core/record.h"
#include "pack/skip_log.h"

/// The names are those of a structured binding, so they must be as many as the members.
#define SHARD_RECORD(Type, ...)     \
  template <>                       \
  struct Members<Type> {            \
    static auto of(auto& whole) {   \
      auto& [__VA_ARGS__] = whole;  \
      return std::tie(__VA_ARGS__); \
    }                               \
  }

namespace shard {

SHARD_RECORD(Location, path, shard, key, offset);
SHARD_RECORD(Finding, severity, code, message, where);
SHARD_RECORD(FindingCount, severity, code, count);
SHARD_RECORD(Findings, listed, counts);
SHARD_RECORD(SkipSummary, samples, faults, litter, excluded, file_bytes);

}  // namespace shard
