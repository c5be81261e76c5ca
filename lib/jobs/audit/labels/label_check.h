// Reads the labels of one sample (classes, captions, boxes, JSON, VOC) and reports what is wrong.
#pragma once

#include "jobs/audit/audit_config.h"
#include "jobs/audit/sample_input.h"
#include "jobs/audit/sample_record.h"

namespace shard::audit {

inline constexpr std::uint64_t max_label_bytes = 16 << 20;

/// Whether `field` ends in `cls`, `txt`, `json` or `xml`.
bool is_label_field(std::string_view field);

/// Fills in the labels of `record`, which must have its image's size already. Without
/// `config.annotations` it only gathers the classes.
void read_labels(const AuditConfig& config, const SampleInput& sample, Orientation orientation,
                 FindingLog& findings, SampleRecord& record);

}  // namespace shard::audit
