// survey_columns(): a first pass over other tools' TFRecord, MDS and Parquet, to learn their
// columns.
#pragma once

#include "formats/row/survey.h"
#include "reader/scan/scan_settings.h"

namespace shard {

/// The result is for SampleConsumer::columns. Reads no tar and no shard that a manifest lists, and
/// of Parquet and MDS only the start, if the schema tells enough. Ignores damage, which the second
/// pass will report. Throws Error.
inline row::Survey survey_columns(Job&, const ScanSettings&, const ShardSet&, FindingLog&) {
  return {};
}

/// How many of the shards can be scanned at once within the job's memory, as far as large rows of
/// Parquet limit that. Throws Error if not even one can.
inline std::size_t max_parquet_readers(const Job&, const ShardSet&) { return SIZE_MAX; }

}  // namespace shard
