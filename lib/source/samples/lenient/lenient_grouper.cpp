// Sorts loose files and COCO entries by stem, and makes a sample of each image in a group.
#include "source/samples/lenient/lenient_grouper.h"

#include <algorithm>

#include "base/record.h"
#include "dataset/split_names.h"
#include "formats/common/text.h"
#include "formats/media/kind.h"
#include "source/files/file_names.h"
#include "source/table/path_matcher.h"
#include "source/table/table.h"

namespace shard {
namespace {

constexpr std::size_t sniffed_bytes = 256 << 10;

/// `a` for `a.jpg`, `a.txt` and `a.jpg.json`.
std::string_view stem_of(std::string_view name) {
  const std::string_view stem = split_name(name).stem;
  const SplitName host = split_name(stem);
  return is_media_field(host.field) && !is_media_field(split_name(name).field) ? host.stem : stem;
}

/// YOLO and VOC keep labels in a folder parallel to the images'. Both get the same name here.
std::string parallel_folder(std::string_view name) {
  std::string parallel = "/";
  for (const Path& folder : Path(name).parent_path())
    parallel += (is_file_type_folder(folder.native()) ? "" : folder.native()) + '/';
  return parallel;
}

/// An image's own JSON is not worth opening twice, so the name or the size must suggest COCO.
bool may_be_coco(const Entry& entry) {
  const std::string name = ascii_lower(entry.name);
  const auto mentions = [&](std::string_view word) { return name.find(word) != std::string::npos; };
  return entry.kind == EntryKind::file && name.ends_with(".json") &&
         (entry.size > 64 << 10 || name.find('/') == std::string::npos || mentions("coco") ||
          mentions("annot") || mentions("instances"));
}

bool looks_like_coco(const Path& path) {
  const std::string start = File::open(path).read_text(0, sniffed_bytes);
  const auto has = [&](std::string_view key) { return start.find(key) != std::string::npos; };
  const std::size_t first = start.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
  return first != std::string::npos && start[first] == '{' &&
         (has("\"images\"") ? has("\"file_name\"")
                            : start.size() == sniffed_bytes && has("\"image_id\""));
}

}  // namespace

bool is_loose_image(const Entry& file) {
  return file.kind != EntryKind::table && is_media_field(split_name(file.name).field);
}

std::string encode_loose_sample(std::span<const LooseFile> files) {
  std::string record;
  for (const LooseFile& file : files)
    append_record(record, encode_entry(file), file.image, file.annotations);
  return record;
}

LooseSample parse_loose_sample(std::string_view record) {
  LooseSample sample;
  while (!record.empty()) {
    std::string_view entry;
    LooseFile& file = sample.emplace_back();
    record = from_record(record, entry, file.image, file.annotations);
    static_cast<Entry&>(file) = parse_entry(entry);
  }
  return sample;
}

void LenientGrouper::add(const LooseFile& file) {
  const bool is_row = file.kind == EntryKind::table;
  // Not SortKeys: this order numbers the samples, and so decides what --sample and --part take.
  files_.add(to_record(base_name(stem_of(is_row ? file.image : file.name)),
                       is_row ? "" : parallel_folder(file.name)) +
             encode_loose_sample({&file, 1}));
}

bool LenientGrouper::add_coco(const Entry& entry) try {
  const Path path = sources_[entry.source].locate(entry.path);
  if (!may_be_coco(entry) || !looks_like_coco(path)) return false;
  LooseFile row{entry};
  row.kind = EntryKind::table;
  table::read_coco(
      FileRange::open(job_, path, temporary_folder()), {job_, temporary_folder(), findings_},
      job_.memory_for(memory_share::loose_files_sort), [&](table::TableRow& read) {
        if (!read.fault.empty()) {
          findings_.add(Severity::warning, "unmatched_annotations", {.path = path}, read.fault);
          return true;
        }
        row.image = table::normalize_cell(read.cells[0].text);
        row.annotations = std::move(read.cells[1].text);
        row.size = row.annotations.size();
        add(row);
        return true;
      });
  return true;
} catch (const Error& error) {
  if (error.kind() != ErrorKind::data) throw;
  findings_.add(as_finding(error, "bad_json"));
  return true;
}

void LenientGrouper::drain(const LooseSampleSink& take) {
  std::string name;
  std::string folder;
  files_.drain([&](std::string_view record) {
    std::string_view own_name;
    std::string_view own_folder;
    record = from_record(record, own_name, own_folder);
    if (own_name != name || own_folder != folder) deliver(take);
    if (own_name != name) report_unused_rows();
    std::tie(name, folder) = std::pair(own_name, own_folder);
    LooseFile file = std::move(parse_loose_sample(record).front());
    if (file.kind == EntryKind::table) {
      const std::string key = '/' + file.image;
      rows_.emplace(key, CocoRow{std::move(file)});
    } else {
      group_.push_back(std::move(file));
    }
  });
  deliver(take);
  report_unused_rows();
}

void LenientGrouper::deliver(const LooseSampleSink& take) {
  std::ranges::stable_sort(
      group_, {}, [](const Entry& file) { return content_rank(split_name(file.name).field); });
  if (!group_.empty() && std::ranges::none_of(group_, is_loose_image)) take(group_);
  for (const LooseFile& image : group_) {
    if (!is_loose_image(image)) continue;
    LooseSample sample{image};
    std::ranges::copy_if(group_, std::back_inserter(sample),
                         [&](const LooseFile& file) { return goes_with(file, image); });
    add_rows(sample);
    take(sample);
  }
  group_.clear();
}

bool LenientGrouper::goes_with(const LooseFile& file, const LooseFile& image) const {
  if (is_loose_image(file)) return false;
  const std::string_view host = split_name(file.name).stem;
  if (host != stem_of(file.name)) return base_name(host) == base_name(image.name);
  return file.source == image.source || std::ranges::none_of(group_, [&](const Entry& other) {
           return other.source == file.source && is_loose_image(other);
         });
}

/// A COCO entry names a suffix of its image's path. A COCO file that is named after a split applies
/// to that split alone.
void LenientGrouper::add_rows(LooseSample& sample) {
  if (rows_.empty()) return;
  const Source& source = sources_[sample[0].source];
  const FolderLabels labels = folders_.labels_of(sample[0]);
  const std::string path = '/' + to_nfc(source.locate(sample[0].name).native());
  for (std::size_t at = 0; at != std::string::npos; at = path.find('/', at + 1)) {
    for (auto [row, end] = rows_.equal_range(path.substr(at)); row != end; ++row) {
      const SplitKind split = split_mentioned_in(row->second.entry.path);
      if (labels.split && split != SplitKind::none && split != split_mentioned_in(*labels.split))
        continue;
      row->second.is_used = true;
      sample.push_back(row->second.entry);
    }
  }
}

void LenientGrouper::report_unused_rows() {
  for (const auto& [name, row] : rows_) {
    if (row.is_used) continue;
    findings_.add(
        Severity::warning, "unmatched_annotations",
        {.path = sources_[row.entry.source].locate(row.entry.path), .key = row.entry.image},
        "no picture here has that name, so its annotations were not checked");
  }
  rows_.clear();
}

}  // namespace shard
