// Finds a sample's annotation tasks: the group that each belongs to, and how long it took.
#pragma once

#include "jobs/audit/audit_config.h"
#include "jobs/audit/sample_input.h"
#include "jobs/audit/sample_record.h"

namespace shard::audit {

/// Whether `name` refers to the whole text of the member `field`.
bool names_member(std::string_view name, std::string_view field);

/// A sample's tasks for each field in `config.by`. An empty field name puts all in one group.
std::vector<std::vector<AnnotationTask>> find_tasks(const AuditConfig& config,
                                                    const SampleInput& sample,
                                                    const SampleRecord& record);

}  // namespace shard::audit
