// survey_columns(): a first pass over the columns of other tools' shards.
#pragma once

#include "formats/row/survey.h"
#include "reader/scan/scan_settings.h"

namespace shard {

/// Returns the value for SampleConsumer::columns. Skips tars and shards that a manifest lists.
/// Reads only the start of Parquet and MDS if the schema is enough. Ignores damage, which the
/// second pass will report. Throws Error.
row::Survey survey_columns(Job& job, const ScanSettings& settings, const ShardSet& set,
                           FindingLog& findings);

/// Warns of the columns that were renamed, or that have several types.
void report_changed_columns(const row::Survey& survey, FindingLog& findings);

/// How many of the shards can be scanned at once within the job's memory, as far as large rows of
/// Parquet and batches of Arrow limit that. Throws Error if not even one can.
std::size_t max_parquet_readers(const Job& job, const ShardSet& set);

}  // namespace shard
