// Surveys the columns of a set of shards in parallel, and reads the footers of Parquet.
#include "reader/scan/column_survey.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <mutex>

#include "base/memory/budget.h"
#include "formats/tfrecord/tfds.h"
#include "parquet/component.h"
#include "reader/row_readers.h"
#include "reader/scan/shard_scanner.h"

namespace shard {
namespace {

/// Ignores damage, which the scan will report.
void visit_footer(const ShardFile& shard, const std::function<void(const RowReader&)>& visit) try {
  if (shard.type.has_row_reader())
    visit(*open_row_reader(shard.type.format, *shard.open(), shard.key_stem));
} catch (const FormatError&) {  // NOLINT(bugprone-empty-catch)
}

row::Survey survey_shard(const Job& job, const ScanSettings& settings, const ShardFile& shard) {
  row::Survey survey;
  const bool has_schema = shard.type.traits().columns != ColumnRule::per_sample;
  scan_shard_until(
      job, settings, shard,
      // Continues after a damaged frame, as repair will.
      {.on_damaged = [](auto&&...) {}, .on_row = [&](const row::Row& row) { survey.add(row); }},
      [&](std::uint64_t) { return has_schema && !survey.needs_more_rows(); });
  return survey;
}

/// TFRecord has only signed integers, so TFDS stores the bits of a uint64 in one.
void warn_of_wrapped_integers(const row::Survey& survey, const ShardSet& set,
                              FindingLog& findings) {
  const std::set<std::string> negative = survey.columns_with_negative_integers();
  if (negative.empty()) return;
  std::set<Path> files;
  for (const ShardFile& shard : set.shards) {
    if (shard.type.format == Format::tfrecord)
      files.insert(folder_of(shard.path) / tfrecord::tfds_features_name);
  }
  for (const Path& file : files) {
    if (file_type(file) != FileType::file) continue;
    const std::string features = read_file(file, max_manifest_bytes).value_or("");
    for (const std::string& column : tfrecord::unsigned_columns(features)) {
      if (!negative.contains(column)) continue;
      findings.add(Severity::warning, "wrapped_integers", {.path = file},
                   fmt::format("the column {} is uint64, but TFRecord stores values of 2^63 or "
                               "more as negative numbers, and they stay negative in the output. "
                               "Add 2^64 to negative values when you load them",
                               column));
    }
  }
}

}  // namespace

void report_changed_columns(const row::Survey& survey, FindingLog& findings) {
  for (const auto& [column, field] : survey.renamed_columns()) {
    findings.add(Severity::warning, "renamed_column", {},
                 fmt::format("the column {} would have the same field name as another column, so "
                             "its field is named {}",
                             column, field));
  }
  for (const auto& [column, field] : survey.mixed_columns()) {
    findings.add(
        Severity::warning, "mixed_types", {},
        fmt::format("the column {} has different types in different rows, so all its values were "
                    "stored as {}. If the inputs do not belong together, process them separately",
                    column, field));
  }
}

row::Survey survey_columns(Job& job, const ScanSettings& settings, const ShardSet& set,
                           FindingLog& findings) {
  std::vector<const ShardFile*> shards;
  for (const ShardFile& shard : set.shards) {
    if (shard.recorded == nullptr && !shard.type.is_tar()) shards.push_back(&shard);
  }
  row::Survey all;
  if (shards.empty()) return all;
  job.begin_step("reading columns");
  std::map<std::string, std::string> zones;
  std::mutex mutex;
  job.run_each(settings.workers, shards.size(), [&](std::size_t number) {
    const ShardFile& shard = *shards[number];
    const row::Survey survey = survey_shard(job, settings, shard);
    visit_footer(shard, [&](const RowReader& reader) {
      const std::scoped_lock lock(mutex);
      for (const auto& [column, zone] : reader.time_zones())
        zones[column] = std::max(zones[column], zone);
    });
    const std::scoped_lock lock(mutex);
    try {
      all.merge(survey);
    } catch (const row::UnsupportedRow& error) {
      throw Error(ErrorKind::usage, shard.at(), error.what());
    }
  });

  report_changed_columns(all, findings);
  for (const auto& [column, zone] : zones) {
    findings.add(Severity::note, "time_zone", {},
                 fmt::format("the timestamps in the column {} are written in UTC, and their time "
                             "zone {} is not kept",
                             column, zone));
  }
  for (const std::string& column : all.columns_with_paths()) {
    if (!shards.front()->type.has_row_reader()) break;
    findings.add(
        Severity::note, "dropped_paths", {},
        fmt::format("the paths of the files in the column {} are not kept, except for the "
                    "extension. If you need the file names, first copy them to a separate column",
                    column));
  }
  warn_of_wrapped_integers(all, set, findings);
  return all;
}

std::size_t max_parquet_readers(const Job& job, const ShardSet& set) {
  std::uint64_t most = 0;
  const ShardFile* largest = nullptr;
  for (const ShardFile& shard : set.shards) {
    if (shard.recorded != nullptr && shard.recorded->uncompressed_bytes <= parquet::large_row_bytes)
      continue;
    job.checkpoint();
    visit_footer(shard, [&](const RowReader& reader) {
      if (reader.memory_bytes() <= most) return;
      most = reader.memory_bytes();
      largest = &shard;
    });
  }
  if (largest == nullptr) return std::numeric_limits<std::size_t>::max();
  if (most > job.memory_bytes()) throw_out_of_budget(most, largest->at());
  return std::max<std::size_t>(job.memory_for(memory_share::decompressors) / most, 1);
}

}  // namespace shard
