#include "check/loose_listing.h"

#include <fmt/core.h>

#include <algorithm>

#include "audit/statistics.h"
#include "core/words.h"
#include "formats/common/text.h"
#include "source/names.h"
#include "source/walk.h"
#include "table/matcher.h"
#include "table/table.h"

namespace shard {
namespace {

constexpr std::size_t typical_files = 24;
constexpr std::size_t sniffed_bytes = 256 << 10;

bool is_image(const Entry& file) {
  return file.kind != EntryKind::table && is_image_field(split_name(file.name).field);
}

std::string encode(std::span<const LooseFile> files) {
  std::string record;
  for (const LooseFile& file : files) {
    put_text(record, encode_entry(file));
    put_text(record, file.picture);
    put_text(record, file.annotations);
  }
  return record;
}

/// `a` for `a.jpg`, `a.txt` and `a.jpg.json`.
std::string_view stem_of(std::string_view name) {
  const std::string_view stem = split_name(name).stem;
  const SplitName host = split_name(stem);
  return is_image_field(host.field) && !is_image_field(split_name(name).field) ? host.stem : stem;
}

/// YOLO keeps under `labels` what belongs to the pictures under `images`.
std::string twin_folder(std::string_view name) {
  std::string folder = '/' + std::string(name.substr(0, name.rfind('/') + 1));
  if (const std::size_t at = folder.rfind("/labels/"); at != std::string::npos)
    folder.replace(at, 8, "/images/");
  return folder;
}

/// A picture's own JSON is not worth opening twice, so the name or the size must suggest more.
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

/// Brings together the files of a stem, and COCO's entries for their name. Unlike packing, it
/// refuses no layout: each picture is a sample, and shares the other files with its namesakes.
class Pairer {
 public:
  using Take = std::function<void(const LooseSample&)>;

  Pairer(Job& job, const Sources& sources, FindingLog& findings)
      : job_(job),
        sources_(sources),
        findings_(findings),
        files_(job, temporary_folder(), job.memory_bytes() / 4) {}

  void add(const LooseFile& file) {
    std::string record;
    const bool is_row = file.kind == EntryKind::table;
    put_text(record, base_name(stem_of(is_row ? file.picture : file.name)));
    put_text(record, is_row ? "" : twin_folder(file.name));
    files_.add(record + encode({&file, 1}));
  }

  /// Returns false if it is no COCO file after all.
  bool add_coco(const Entry& entry) try {
    const Path path = sources_[entry.source].locate(entry.path);
    if (!may_be_coco(entry) || !looks_like_coco(path)) return false;
    LooseFile row{entry};
    row.kind = EntryKind::table;
    table::read_coco(FileRange::open(job_, path, temporary_folder()),
                     {job_, temporary_folder(), findings_}, job_.memory_bytes() / 4,
                     [&](table::Row& read) {
                       row.picture = table::tidy_cell(read.cells[0].text);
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

  void drain(const Take& take) {
    std::string name;
    std::string folder;
    files_.drain([&](std::string_view record) {
      ByteReader reader(record);
      const std::string_view own_name = reader.get_text();
      const std::string_view own_folder = reader.get_text();
      if (own_name != name || own_folder != folder) deliver(take);
      if (own_name != name) forget_rows();
      std::tie(name, folder) = std::pair(own_name, own_folder);
      LooseFile file = std::move(parse_loose_sample(reader.take(reader.size())).front());
      if (file.kind == EntryKind::table) {
        const std::string key = '/' + file.picture;
        rows_.emplace(key, Row{std::move(file)});
      } else {
        group_.push_back(std::move(file));
      }
    });
    deliver(take);
    forget_rows();
  }

 private:
  struct Row {
    LooseFile entry;
    bool is_used = false;
  };

  void deliver(const Take& take) {
    if (!group_.empty() && std::ranges::none_of(group_, is_image)) take(group_);
    for (const LooseFile& picture : group_) {
      if (!is_image(picture)) continue;
      LooseSample sample{picture};
      std::ranges::copy_if(group_, std::back_inserter(sample),
                           [&](const LooseFile& file) { return goes_with(file, picture); });
      add_rows(sample);
      take(sample);
    }
    group_.clear();
  }

  [[nodiscard]] bool goes_with(const LooseFile& file, const LooseFile& picture) const {
    if (is_image(file)) return false;
    const std::string_view host = split_name(file.name).stem;
    if (host != stem_of(file.name)) return base_name(host) == base_name(picture.name);
    return file.source == picture.source || std::ranges::none_of(group_, [&](const Entry& other) {
             return other.source == file.source && is_image(other);
           });
  }

  /// An entry names the end of its picture's path. A file named for a split speaks of that alone.
  void add_rows(LooseSample& sample) {
    if (rows_.empty()) return;
    const Source& source = sources_[sample[0].source];
    const FolderLabels labels = folder_labels(source, sample[0].name);
    const std::string path = '/' + to_nfc(source.locate(sample[0].name).native());
    for (std::size_t at = 0; at != std::string::npos; at = path.find('/', at + 1)) {
      for (auto [row, end] = rows_.equal_range(path.substr(at)); row != end; ++row) {
        const SplitKind split = split_mentioned_in(row->second.entry.path);
        if (labels.names_split && split != SplitKind::none && split != split_kind(labels.split))
          continue;
        row->second.is_used = true;
        sample.push_back(row->second.entry);
      }
    }
  }

  void forget_rows() {
    for (const auto& [name, row] : rows_) {
      if (row.is_used) continue;
      findings_.add(
          Severity::warning, "unmatched_annotations",
          {.path = sources_[row.entry.source].locate(row.entry.path), .key = row.entry.picture},
          "no picture here has that name, so its annotations were not checked");
    }
    rows_.clear();
  }

  Job& job_;
  const Sources& sources_;
  FindingLog& findings_;
  Sorter files_;
  LooseSample group_;
  std::multimap<std::string, Row> rows_;
};

struct AllSamples {
  RecordFile records{File::temporary(temporary_folder())};
  std::uint64_t with_image = 0;
  std::uint64_t without_image = 0;
  std::uint64_t other_files = 0;
};

AllSamples gather(Job& job, const Sources& sources, const audit::Brief& brief,
                  FindingLog& findings) {
  const ListingRules no_rules;
  Listing entries(job, no_rules, temporary_folder(), job.memory_bytes() / 4);
  job.begin_step("scanning");
  walk_sources(job, sources, {}, entries);
  AllSamples all;
  const auto take = [&](const LooseSample& sample) {
    ++(is_image(sample[0]) ? all.with_image : all.without_image);
    all.records.append(encode(sample));
  };
  Pairer pairer(job, sources, findings);
  entries.drain([&](Entry entry) {
    if (entry.kind == EntryKind::folder) return;
    if (entry.kind == EntryKind::litter || (!brief.is_audit() && !is_image(entry))) {
      ++all.other_files;
    } else if (!brief.is_audit()) {
      take({{std::move(entry)}});
    } else if (!brief.reads_labels() || !pairer.add_coco(entry)) {
      pairer.add({std::move(entry)});
    }
  });
  pairer.drain(take);
  all.records.flush();
  return all;
}

}  // namespace

LooseSample parse_loose_sample(std::string_view record) {
  LooseSample sample;
  for (ByteReader reader(record); !reader.empty();) {
    sample.push_back({parse_entry(reader.get_text())});
    sample.back().picture = reader.get_text();
    sample.back().annotations = reader.get_text();
  }
  return sample;
}

LooseListing list_loose_samples(Job& job, const Sources& sources, const audit::Brief& brief,
                                Part part, FindingLog& findings) {
  AllSamples all = gather(job, sources, brief, findings);
  // As in packing, a README among pictures is no sample.
  const bool needs_image = all.with_image > all.without_image;
  LooseListing listing{.in_all = all.with_image + (needs_image ? 0 : all.without_image)};
  const std::vector<std::uint64_t> drawn = audit::draw(brief.sample, listing.in_all, brief.seed);
  RecordFile::Reader reader = all.records.reader();
  for (std::uint64_t count = 0; const auto record = reader.next();) {
    const LooseSample sample = parse_loose_sample(*record);
    if (needs_image && !is_image(sample[0])) {
      all.other_files += sample.size();
      continue;
    }
    const std::uint64_t number = count++;
    if (!part.takes(number) || (brief.sample > 0 && !std::ranges::binary_search(drawn, number)))
      continue;
    ++listing.samples;
    for (const LooseFile& file : sample) listing.bytes += file.size;
    listing.records.append(*record);
    if (listing.typical.size() < typical_files && sample[0].kind == EntryKind::file &&
        sample[0].size > 0)
      listing.typical.push_back({sources[sample[0].source].folder.get(), sample[0].path});
  }
  listing.records.flush();
  if (all.other_files > 0) {
    findings.add(Severity::note, "not_images", {},
                 fmt::format("not checked, as litter or for want of {}: {}",
                             brief.is_audit() ? "a picture" : "an image's extension",
                             counted(all.other_files, "file")));
  }
  return listing;
}

FolderLabels folder_labels(const Source& source, std::string_view path) {
  FolderLabels labels;
  if (const std::string own = (source.root() / "").parent_path().filename(); is_split_name(own))
    labels = {own, true};
  for (const Path& part : Path(path).parent_path()) {
    const std::string& folder = part.native();
    if (!labels.names_split && is_split_name(folder)) {
      labels = {folder, true};
    } else if (labels.name_of_class.empty() && ascii_lower(folder) != "images") {
      labels.name_of_class = folder;
    }
  }
  return labels;
}

}  // namespace shard
