// Counts shards, archives and tables among loose files, and writes the warnings about them.
#include "source/samples/layout/container_files.h"

#include <fmt/format.h>

#include "base/wording.h"
#include "dataset/file_kind.h"
#include "formats/common/text.h"
#include "source/files/file_names.h"
#include "source/samples/layout/name_words.h"

namespace shard {
namespace {

/// Named like a whole split (`test_batch`, `train-images-idx3-ubyte.gz`), or a large file in a
/// format that holds any number of arrays.
bool may_hold_dataset(const GroupedFile& file) {
  constexpr std::uint64_t min_large_bytes = 256 << 10;
  constexpr auto array_fields = std::to_array<std::string_view>(
      {"h5", "hdf5", "hdf", "npz", "mat", "pkl", "pickle", "pt", "pth", "nc", "db", "sqlite"});
  const std::string_view name = base_name(file.path);
  const std::string_view stem = name.substr(0, name.find('.'));
  const bool is_numbered = !stem.empty() && is_ascii_digit(stem.back());
  return (!is_numbered && split_mention(stem).kind != SplitKind::none) ||
         (file.size >= min_large_bytes && is_one_of(file.field, array_fields));
}

}  // namespace

void ContainerFiles::KindTally::add(const GroupedFile& file) {
  if (files++ == 0) first = file;
  bytes += file.size;
}

void ContainerFiles::add(const FileGroup& group, bool has_media) {
  // Sorting every name took a tenth of the time to pack small files, so in a large input a field
  // whose files were ordinary is taken to stay so.
  constexpr std::uint64_t max_sorted_samples = 1000;
  const bool is_large = ++samples_ > max_sorted_samples;
  has_media_ = has_media_ || has_media;
  for (const GroupedFile& file : group.files) {
    const bool is_lone_json =
        group.files.size() == 1 && (file.field == "json" || file.field == "json.gz");
    if (has_media || (is_large && !is_lone_json && is_one_of(file.field, ordinary_fields_))) {
      bytes_ += file.size;
    } else {
      add_by_name(file, group.files.size() == 1, is_lone_json);
    }
  }
}

void ContainerFiles::add_by_name(const GroupedFile& file, bool is_alone, bool is_lone_json) {
  constexpr std::size_t max_ordinary_fields = 16;
  const std::string_view name = base_name(file.path);
  const FileKind kind = file_kind(name);
  if (kind == FileKind::side) return;
  bytes_ += file.size;
  if (archive_stem(name) || why_archive_is_closed(name)) {
    archives_.add(file);
  } else if (kind == FileKind::shard) {
    shards_.add(file);
  } else if (kind == FileKind::unsupported_shard) {
    unsupported_.add(file);
  } else if (is_lone_json || (is_alone && kind == FileKind::table)) {
    const bool has_lines =
        kind == FileKind::table && ascii_lower(name).find("json") != std::string::npos;
    (has_lines ? line_tables_ : other_tables_).add(file);
  } else if (is_alone && may_hold_dataset(file)) {
    whole_datasets_.add(file);
  } else if (kind == FileKind::loose && std::ranges::count(name, '.') == 1 &&
             ordinary_fields_.size() < max_ordinary_fields &&
             !is_one_of(file.field, ordinary_fields_)) {
    ordinary_fields_.push_back(file.field);
  }
}

/// Many small CSV or JSON files are one sample each, as in datasets of time series.
const ContainerFiles::KindTally* ContainerFiles::dominant_tables() const {
  constexpr std::uint64_t max_few = 8;
  constexpr std::uint64_t min_large_bytes = 16 << 20;
  if (2 * line_tables_.bytes > bytes_) return &line_tables_;
  const bool are_few_or_large = other_tables_.files <= max_few ||
                                other_tables_.bytes / other_tables_.files >= min_large_bytes;
  return are_few_or_large && 2 * other_tables_.bytes > bytes_ ? &other_tables_ : nullptr;
}

bool ContainerFiles::dominate() const {
  return !has_media_ &&
         (dominant_tables() != nullptr || 2 * (shards_.bytes + unsupported_.bytes) > bytes_);
}

void ContainerFiles::warn(const LayoutOptions& given, bool is_media, FindingLog& findings) const {
  const auto report = [&](const char* code, const KindTally& tally, const std::string& what) {
    const GroupedFile& first = tally.first;
    if (tally.files == 0 || is_one_of(first.field, given.required)) return;
    findings.add(Severity::warning, code, {.path = sources_[first.source].locate(first.path)},
                 tally.files == 1 ? what
                                  : fmt::format("{}. There are {} of this kind", what,
                                                counted(tally.files, "file")));
  };
  const auto or_else = [&](const KindTally& tally) {
    return is_media ? std::string("Otherwise, leave the file out with --exclude")
                    : fmt::format("If each file really is one sample, pass --require {}",
                                  tally.first.field);
  };
  // LabelFiles reports `metadata.parquet`.
  if (!is_media || !is_label_file_name(base_name(shards_.first.path)) || shards_.files > 1) {
    report("shards_as_files", shards_,
           fmt::format("this file is a shard, and pack does not read the samples inside it. To "
                       "read them, use `shardpack convert`.{} {}",
                       shards_.first.field == "parquet"
                           ? " If its rows refer to other files, pass it with --table."
                           : "",
                       or_else(shards_)));
  }
  report(
      "shards_as_files", unsupported_,
      fmt::format("pack does not read the samples inside {} files. To read them, export them to "
                  "Parquet and use `shardpack convert`. {}",
                  unsupported_format(base_name(unsupported_.first.path)), or_else(unsupported_)));
  if (!given.keeps_archives) {
    report(
        "unopened_archives", archives_,
        why_archive_is_closed(archives_.first.path)
                .value_or("the files inside this archive are not packed. To pack them, pass "
                          "--archives open. If the archive is a shard, use `shardpack convert`") +
            ". To leave it unopened, pass --archives keep");
  }
  if (is_media || given.has_tables) return;
  constexpr std::uint64_t max_few_samples = 16;
  if (const KindTally* tables = dominant_tables()) {
    report("table_as_sample", *tables,
           "this whole file became one sample, instead of one sample per row. To get one per row, "
           "pass the file itself to `shardpack convert`. If its rows refer to other files, "
           "pack those files and pass this one with --table. " +
               or_else(*tables));
  } else if (samples_ <= max_few_samples && !given.labels_from_dirs) {
    report(
        "table_as_sample", whole_datasets_,
        "this file seems to contain many samples, but became a single sample. Write the samples "
        "with shardpack.Writer in Python, or export them to Parquet and use `shardpack convert`. " +
            or_else(whole_datasets_));
  }
}

}  // namespace shard
