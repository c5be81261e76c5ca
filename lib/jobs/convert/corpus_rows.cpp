// Reads the tables of a corpus in parallel, surveys their columns, and spools their rows.
#include "jobs/convert/corpus_rows.h"

#include <fmt/format.h>

#include <mutex>

#include "base/wording.h"
#include "formats/row/text_cells.h"
#include "formats/tfrecord/tfrecord.h"
#include "reader/scan/column_survey.h"
#include "source/table/table.h"
#include "source/table/table_file.h"

namespace shard {
namespace {

std::unique_ptr<table::Table> open_corpus(const ShardFile& shard, const TextContext& context,
                                          const TableOptions& options) {
  const std::shared_ptr<const ReadableFile> opened = shard.open();
  FileRange file{{opened, opened->as_file()}, 0, opened->size(), shard.name()};
  if (is_url(shard.path)) file = table::copy_to_scratch(file, context);
  return table::open_table(
      std::move(file), context,
      {.separator = options.separator, .quotes = options.quotes, .is_corpus = true});
}

void report_corpus_layout(const csv::TableLayout& layout, const Location& where,
                          FindingLog& findings) {
  if (!layout.has_header) {
    findings.add(Severity::warning, "guessed_header", where,
                 fmt::format("the first line looks like a row and not like a header, so the "
                             "columns are called {}. To name them, add a header line, and call the "
                             "column of text 'text'",
                             listed(layout.names)));
  } else if (layout.title_lines > 0) {
    findings.add(Severity::warning, "guessed_header", where,
                 fmt::format("line {} was read as the header ({}), and the lines above it were "
                             "ignored as titles. Remove them, or pass the right --separator",
                             layout.lead.lines, listed(layout.names)));
  } else if (!layout.has_known_name) {
    findings.add(Severity::note, "table_layout", where,
                 fmt::format("the first line was read as the header ({}). If it is a row, add a "
                             "header line above it",
                             listed(layout.names)));
  }
  if (layout.has_mixed_quotes) {
    findings.add(Severity::warning, "table_layout", where,
                 "the quotes around whole cells were removed, but other cells suggest that quotes "
                 "are part of the text in this table. Pass --quotes text to keep them");
  }
}

/// Runs `add`, which may find too many columns.
void add_columns(const Location& where, const std::function<void()>& add) try {
  add();
} catch (const row::UnsupportedRow& error) {
  throw Error(ErrorKind::usage, where, error.what());
}

row::Survey spool_rows(const SourceContext& context, const table::Table& rows,
                       archive::Spools::SpoolWriter& spool) {
  const Location where{.path = rows.name()};
  const bool is_untyped = rows.layout() != nullptr;
  if (is_untyped) report_corpus_layout(*rows.layout(), where, context.findings);
  row::Survey survey;
  row::Row typed;
  std::string record;
  bool has_short_row = false;
  rows.read(context.job, [&](const table::TableRow& row) {
    if (!row.fault.empty()) {
      throw Error(ErrorKind::data, where,
                  fmt::format("{} {}: {}", rows.unit(), with_commas(row.number), row.fault));
    }
    if (row.is_short && !std::exchange(has_short_row, true)) {
      context.findings.add(
          Severity::warning, "short_row", where,
          fmt::format("line {} is the first with too few cells, and the missing cells were treated "
                      "as empty. Check whether the file is truncated, or a text with a line break "
                      "lacks its quotes",
                      with_commas(row.number)));
    }
    row::assign_text_cells(typed, row.cells, is_untyped);
    row::take_own_columns(typed);
    add_columns(where, [&] { survey.add(typed, is_untyped); });
    row::encode_types(typed);
    record.clear();
    tfrecord::put_record(record, typed);
    spool.append(as_bytes(record));
    return true;
  });
  spool.flush();
  return survey;
}

}  // namespace

CorpusRows::CorpusRows(const SourceContext& context, const TableOptions& options,
                       const ShardSet& set, archive::Spools& spools, std::size_t workers)
    : context_(context), set_(set), records_(set.shards.size()) {
  context.job.begin_step("reading rows", set.bytes);
  std::mutex mutex;
  context.job.run_each(workers, set.shards.size(), [&](std::size_t number) {
    const ShardFile& shard = set.shards[number];
    // Waiting for a spool also limits how many tables are decompressed at once.
    archive::Spools::SpoolWriter writer(spools, shard.name());
    const archive::Spools::Spool before = writer.spool();
    const row::Survey survey =
        spool_rows(context, *open_corpus(shard, context.text(options.encoding), options), writer);
    const std::scoped_lock lock(mutex);
    add_columns(shard.at(), [&] { columns_.merge(survey); });
    records_[number] = {{before.file, before.size, writer.spool().size - before.size, shard.name()},
                        before.container};
    context.job.advance(0, shard.bytes);
  });
  report_changed_columns(columns_, context.findings);
}

SampleCounts CorpusRows::scan(std::size_t table, FindingLog& findings,
                              const SampleConsumer& consumer) const {
  const std::size_t block_bytes = ScanSettings().block_bytes;
  const ShardFile& shard = set_.shards[table];
  const FileRange& records = records_[table].bytes;
  const std::unique_ptr<ShardParser> parser =
      make_record_parser({shard, findings, consumer, context_.job.memory_bytes()});
  for (std::uint64_t at = 0; at < records.size; at += block_bytes) {
    context_.job.checkpoint();
    parser->feed(as_bytes(records.read(at, block_bytes)));
  }
  const ParseResult parsed = parser->finish();
  context_.job.advance(parsed.intact, shard.bytes);
  return {parsed.intact, parsed.damaged};
}

}  // namespace shard
