// CorpusRows: the rows of JSON Lines, CSV and other tables, as records that are scanned like the
// rows of Parquet.
#pragma once

#include <shard/sources.h>

#include "reader/scan/shard_scanner.h"
#include "source/archive/spools.h"
#include "source/samples/source_context.h"

namespace shard {

/// Parses each table once, and keeps its rows in a spool. A malformed row is an Error.
class CorpusRows {
 public:
  /// All shards of `set` must be tables. `context` and `set` must outlive the object.
  CorpusRows(const SourceContext& context, const TableOptions& options, const ShardSet& set,
             archive::Spools& spools, std::size_t workers);

  /// The value for SampleConsumer::columns.
  [[nodiscard]] const row::Survey& columns() const { return columns_; }
  /// Where the offsets of a table's samples count from.
  [[nodiscard]] ContainerRange start_of(std::size_t table) const {
    return {records_[table].container, records_[table].bytes.offset};
  }
  /// In place of scan_shard(). Thread-safe.
  SampleCounts scan(std::size_t table, FindingLog& findings, const SampleConsumer& consumer) const;

 private:
  struct SpooledRows {
    FileRange bytes;
    std::uint32_t container = 0;
  };

  const SourceContext& context_;
  const ShardSet& set_;
  std::vector<SpooledRows> records_;
  row::Survey columns_;
};

}  // namespace shard
