// The optional steps of check(): side files, --quick, --against, --sample and thumbnails.
#pragma once

#include "jobs/audit/auditor.h"
#include "jobs/check/class_numbers.h"
#include "reader/locate/locate.h"

namespace shard {

/// For each dataset of the set, reports stray shards, wrong count files, a wrong list of skipped
/// files, lost indexes and unpublished work.
void check_folders(const Job& job, const ShardSet& set, bool is_quick, FindingLog& findings);

/// Compares the skipped.jsonl of the dataset in `folder` with its manifest. `is_quick` skips the
/// checksum.
void check_skipped_list(const Job& job, const Path& folder, const Manifest& manifest, bool is_quick,
                        FindingLog& findings);

/// Checks that a shard's index exists, and that its DALI index matches the manifest.
void check_index_files(const Job& job, const ShardFile& shard, FindingLog& findings);

enum class ServerChecksum : std::uint8_t { not_asked, missing, compared };

/// Checks a shard's size and the head of its index. If no size is on record, checks the first and
/// last blocks instead.
ServerChecksum check_quickly(const ShardFile& shard, FindingLog& findings);

/// Finds the data that --against names, which is compared but not checked. Empty without it.
/// Throws Error if the other data shares files with `own`.
ShardSet locate_other(const Job& job, const audit::AuditConfig& config, const ShardSet& own,
                      FindingLog& findings);

/// Reports only the errors in `other` that may hide a duplicate. Returns its lists of classes.
std::vector<ClassNumbering> read_other(Job& job, const ShardSet& other, audit::Auditor& auditor,
                                       FindingLog& findings);

/// Reads only the samples that the seed selects, passes the intact ones to the auditor, and counts
/// the others as faulty. Throws Error for a shard without an index.
CheckResult check_drawn_samples(Job& job, const ShardSet& set, audit::Auditor& auditor,
                                FindingLog& findings);

/// Reads the images a second time. `other` is the data that `own` was compared against.
void add_thumbnails(Job& job, const ShardSet& own, const ShardSet& other, audit::Auditor& auditor,
                    CheckResult& result);

}  // namespace shard
