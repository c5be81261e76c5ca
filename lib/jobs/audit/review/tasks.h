#pragma once

#include "jobs/audit/sample_input.h"
#include "jobs/audit/sample_record.h"

namespace shard::audit {

/// Whether `name` means this member's own text.
bool names_member(std::string_view name, std::string_view field);

/// A sample's tasks for each of the fields `by`. An empty name puts all in one group.
std::vector<std::vector<Task>> find_tasks(const SampleInput& subject, const SampleRecord& record,
                                          std::span<const std::string> by,
                                          const std::string& seconds_field);

}  // namespace shard::audit
