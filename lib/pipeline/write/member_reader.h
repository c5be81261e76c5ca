// FORWARDER for span_reader.h.
#pragma once

#include "pipeline/plan/plan.h"
#include "source/samples/member_reader.h"

namespace shard {
inline Error damaged_member(const PackContext& context, std::string_view key,
                            const PlannedMember& member) {
  return damaged_member(context.sources, key, member);
}
}  // namespace shard
