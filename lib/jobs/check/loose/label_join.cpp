// Sorts samples and COCO entries by their base names, and joins those that belong together.
#include "jobs/check/loose/label_join.h"

#include <fcntl.h>

#include <algorithm>

#include "base/message.h"
#include "dataset/split_names.h"
#include "formats/common/text.h"
#include "source/files/file_names.h"
#include "source/table/path_matcher.h"
#include "source/table/table.h"

namespace shard {
namespace {

constexpr std::size_t sniffed_bytes = 256 << 10;

/// `a` for `a.jpg`, `a.txt` and `a.jpg.json`.
std::string_view stem_of(std::string_view name) {
  const SplitName own = split_name(name);
  const SplitName host = split_name(own.stem);
  return is_media_field(host.field) && !is_media_field(own.field) ? host.stem : own.stem;
}

/// YOLO and VOC keep labels in a folder parallel to the images'. Both get the same name here.
std::string parallel_folder(std::string_view name) {
  std::string parallel = "/";
  for (const Path& folder : Path(name).parent_path())
    parallel += (is_file_type_folder(folder.native()) ? "" : folder.native()) + '/';
  return parallel;
}

/// Not SortKeys: this order numbers the samples, and so decides what --sample and --part take. A
/// COCO entry has no folder, and so comes before the samples of its name.
std::string sort_record(std::string_view name, std::string_view folder, const LooseSample& sample) {
  return to_record(base_name(stem_of(name)), folder, SortKey{name}, sample);
}

/// An image's own JSON is not worth opening twice, so the name or the size must suggest COCO.
bool may_be_coco(const Entry& entry) {
  const std::string name = ascii_lower(entry.name);
  const auto mentions = [&](std::string_view word) { return name.find(word) != std::string::npos; };
  return entry.kind == EntryKind::file && name.ends_with(".json") &&
         (entry.size > 64 << 10 || name.find('/') == std::string::npos || mentions("coco") ||
          mentions("annot") || mentions("instances"));
}

bool looks_like_coco(const File& file) {
  const std::string start = file.read_text(0, sniffed_bytes);
  const auto has = [&](std::string_view key) { return start.find(key) != std::string::npos; };
  const std::size_t first = start.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
  return first != std::string::npos && start[first] == '{' &&
         (has("\"images\"") ? has("\"file_name\"")
                            : start.size() == sniffed_bytes && has("\"image_id\""));
}

}  // namespace

void LabelJoin::add(const LooseSample& sample) {
  const std::string& name = sample.main_file().name;
  sorted_.add(sort_record(name, parallel_folder(name), sample));
}

bool LabelJoin::add_coco(Entry& entry) {
  if (!may_be_coco(entry)) return false;
  const Source& source = sources_[entry.source];
  if (source.folder->remote() != nullptr) {
    if (!looks_like_coco(File::open(source.locate(entry.path)))) return false;
    read_coco(entry);
    return true;
  }
  const auto opened = static_cast<int>(retry_transient([&] {
    return os().open(source.folder->descriptor(), entry.path.c_str(), O_RDONLY | O_NONBLOCK);
  }));
  if (opened < 0) {
    const std::optional<EntryKind> kind = entry_kind_for(-opened);
    if (!kind) throw io_error(source.locate(entry.path), "open this file", -opened);
    entry.kind = *kind;
    return false;
  }
  if (!looks_like_coco(File(opened, source.locate(entry.path)))) return false;
  read_coco(entry);
  return true;
}

void LabelJoin::read_coco(const Entry& entry) try {
  const Path path = sources_[entry.source].locate(entry.path);
  LooseSample row{.files = {{entry, "json"}}};
  LooseFile& file = row.files.front();
  file.entry.kind = EntryKind::table;
  // COCO's own lists of test images have no annotations, and need no warning of that.
  FindingLog ignored;
  const bool is_image_info = base_name(entry.name).starts_with("image_info");
  table::read_coco(FileRange::open(job_, path, temporary_folder()),
                   {job_, temporary_folder(), is_image_info ? ignored : findings_},
                   job_.memory_for(memory_share::loose_files_sort), [&](table::TableRow& read) {
                     if (!read.fault.empty()) {
                       findings_.add(Severity::warning, "unmatched_annotations", {.path = path},
                                     read.fault);
                       return true;
                     }
                     row.stem = table::normalize_cell(read.cells[0].text);
                     file.annotations = std::move(read.cells[1].text);
                     file.entry.size = file.annotations.size();
                     sorted_.add(sort_record(row.stem, "", row));
                     return true;
                   });
} catch (const Error& error) {
  if (error.kind() == ErrorKind::data) {
    findings_.add(as_finding(error, "bad_json"));
  } else if (error.kind() == ErrorKind::usage) {
    findings_.add(Severity::warning, "unread_label", error.where(),
                  "some annotations in this file were not checked: " + message_of(error).text);
  } else {
    throw;
  }
}

void LabelJoin::drain(const Sink& take) {
  std::string base;
  std::string folder;
  std::string name;
  sorted_.drain([&](std::string_view record) {
    std::string_view own_base;
    std::string_view own_folder;
    LooseSample sample;
    from_record(record, own_base, own_folder, SortKey{name}, sample);
    if (own_base != base || own_folder != folder) deliver(take);
    if (own_base != base) report_unused_rows();
    std::tie(base, folder) = std::pair(own_base, own_folder);
    if (folder.empty()) {
      rows_.emplace('/' + name, CocoRow{std::move(sample.files.front())});
    } else {
      same_name_.push_back(std::move(sample));
    }
  });
  deliver(take);
  report_unused_rows();
}

void LabelJoin::deliver(const Sink& take) {
  const std::span labels = std::ranges::stable_partition(same_name_, &LooseSample::has_media);
  std::vector<bool> is_joined(labels.size());
  for (LooseSample& sample : std::span(same_name_).first(same_name_.size() - labels.size())) {
    for (std::size_t i = 0; i < labels.size(); ++i) {
      if (!goes_with(labels[i], sample)) continue;
      sample.files.insert(sample.files.end(), labels[i].files.begin(), labels[i].files.end());
      is_joined[i] = true;
    }
    add_rows(sample);
    take(sample);
  }
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (!is_joined[i]) take(labels[i]);
  }
  same_name_.clear();
}

/// `labels/a.png.txt` is for `a.png` alone. A source that has images keeps its labels for them.
bool LabelJoin::goes_with(const LooseSample& labels, const LooseSample& media) const {
  const Entry& file = labels.main_file();
  const std::string_view host = split_name(file.name).stem;
  if (host != stem_of(file.name)) return base_name(host) == base_name(media.main_file().name);
  return file.source == media.main_file().source ||
         std::ranges::none_of(same_name_, [&](const LooseSample& other) {
           return other.main_file().source == file.source && other.has_media();
         });
}

/// A COCO entry names a suffix of its image's path. A COCO file that is named after a split applies
/// to that split alone.
void LabelJoin::add_rows(LooseSample& sample) {
  if (rows_.empty()) return;
  const Entry& image = sample.main_file();
  const FolderLabels labels = folders_.labels_of(image.source, image.name);
  const std::string path = '/' + to_nfc(sources_[image.source].locate(image.name).native());
  for (std::size_t at = 0; at != std::string::npos; at = path.find('/', at + 1)) {
    for (auto [row, end] = rows_.equal_range(path.substr(at)); row != end; ++row) {
      const SplitKind split = split_mentioned_in(row->second.file.entry.path);
      if (labels.split && split != SplitKind::none && split != split_mentioned_in(*labels.split))
        continue;
      row->second.is_used = true;
      sample.files.push_back(row->second.file);
    }
  }
}

void LabelJoin::report_unused_rows() {
  for (const auto& [name, row] : rows_) {
    if (row.is_used) continue;
    const Entry& file = row.file.entry;
    findings_.add(Severity::warning, "unmatched_annotations",
                  {.path = sources_[file.source].locate(file.path), .key = name.substr(1)},
                  "this COCO file lists an image that was not found, so the annotations of that "
                  "image were not checked");
  }
  rows_.clear();
}

}  // namespace shard
