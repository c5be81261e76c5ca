// What must be known before other tools' TFRecord, MDS and Parquet are scanned.
#pragma once

#include "formats/row/survey.h"
#include "reader/scan/scan_settings.h"

namespace shard {

/// A first pass, whose result is for SampleConsumer::columns. Reads no tar and no shard that a
/// manifest lists, and of Parquet and MDS only the start, if the schema tells enough. Ignores
/// damage, which the second pass will report. Throws Error.
row::Survey survey_columns(Job& job, const ScanSettings& settings, const ShardSet& set,
                           FindingLog& findings);

/// How many of the shards can be scanned at once within the job's memory, as far as large rows of
/// Parquet limit that. Throws Error if not even one can.
std::size_t max_parquet_readers(const Job& job, const ShardSet& set);

}  // namespace shard
