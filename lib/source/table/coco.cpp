// Reads a COCO file as a table. An external sort brings each image's annotations together.
#include <fmt/format.h>

#include <map>
#include <set>

#include "base/record.h"
#include "base/wording.h"
#include "formats/common/text.h"
#include "formats/json/tree.h"
#include "io/sort/sorter.h"
#include "source/table/table.h"
#include "source/table/table_file.h"

namespace shard::table {
namespace {

constexpr std::size_t max_categories = 1'000'000;

enum class CocoList : std::uint8_t { image, annotation };

const TableCell* find(const json::JsonRecord& record, std::string_view name) {
  const TableCell* cell = json::find_property(record.members, name);
  return cell == nullptr || cell->is_missing() ? nullptr : cell;
}

std::string_view as_id(std::string_view text) { return as_integer(text).value_or(text); }

/// An annotation's category, or those of a panoptic annotation's segments, each ended by a NUL.
std::string category_ids(const json::JsonRecord& annotation) {
  std::string ids;
  if (const TableCell* own = find(annotation, "category_id")) ids.append(as_id(own->text)) += '\0';
  if (const TableCell* segments = find(annotation, "segments_info")) {
    for (const json::JsonTree& segment : json::parse_tree(segments->text))
      ids.append(as_id(json::text_of(json::member(segment, "category_id")))) += '\0';
  }
  return ids;
}

/// One pass over a COCO file, whose lists may come in any order.
class CocoReader {
 public:
  CocoReader(const FileRange& text, const TextContext& context, std::size_t memory_bytes,
             const Table::RowVisitor& visit)
      : text_(text), by_image_(context.job, context.scratch_folder, memory_bytes), visit_(visit) {}

  /// Returns the number of annotations.
  std::uint64_t run(const Job& job) {
    read_json(job, text_, json::JsonShape::sections, [this](const json::JsonRecord& record) {
      add(record);
      return true;
    });
    if (images_ == 0)
      refuse_text(text_, message("this is not a COCO file, because it has no 'images' list. To use "
                                 "it as an ordinary table, pass it with <table>"));
    by_image_.drain([this](std::string_view record) { gather(record); });
    deliver();
    return annotations_;
  }

  [[nodiscard]] std::string categories() const {
    std::string list = "[";
    for (const auto& [id, entry] : categories_) list.append(list.size() > 1 ? "," : "") += entry;
    return list + ']';
  }

 private:
  const std::string& require(const json::JsonRecord& record, std::string_view name,
                             std::uint64_t number) const {
    if (const TableCell* cell = find(record, name)) return cell->text;
    refuse_text(text_, message("entry {} of the '{}' list has no '{}'. Add that key to the entry",
                               with_commas(number), record.section, name));
  }

  void add(const json::JsonRecord& record) {
    if (record.section == "images") {
      const TableCell* address =
          find(record, "file_name") == nullptr ? find(record, "coco_url") : nullptr;  // as in LVIS
      ++images_;
      sort(require(record, "id", images_), CocoList::image, images_,
           address != nullptr ? address->text : require(record, "file_name", images_), record);
    } else if (record.section == "annotations") {
      ++annotations_;
      sort(require(record, "image_id", annotations_), CocoList::annotation, annotations_,
           category_ids(record), record);
    } else if (record.section == "categories") {
      if (categories_.size() == max_categories)
        refuse_text(text_, message("this COCO file has more than {} categories, which is the limit",
                                   with_commas(max_categories)));
      categories_[std::string(as_id(require(record, "id", categories_.size() + 1)))] =
          json::encode_object(record.members);
    }
  }

  void sort(std::string_view image_id, CocoList kind, std::uint64_t number, std::string_view note,
            const json::JsonRecord& entry) {
    by_image_.add(
        to_record(as_id(image_id), kind, number, note, json::encode_object(entry.members)));
  }

  void gather(std::string_view record) {
    std::string_view id;
    CocoList kind{};
    std::uint64_t number = 0;
    std::string_view note;
    std::string_view entry;
    from_record(record, id, kind, number, note, entry);
    if (current_ && current_->id != id) deliver();
    if (current_ && kind == CocoList::image) {
      refuse_text(text_, message("the images {} and {} both have the id {}, so their annotations "
                                 "cannot be told apart. Give each image a different id",
                                 current_->file_name, note, id));
    }
    if (!current_) current_ = CocoImage{std::string(id), number};
    if (kind == CocoList::image) {
      current_->file_name = note;
      current_->entry = entry;
      return;
    }
    current_->annotations.append(current_->annotations.empty() ? "" : ",").append(entry);
    for (; !note.empty(); note.remove_prefix(note.find('\0') + 1))
      current_->categories.emplace(note.substr(0, note.find('\0')));
    if (current_->annotations.size() > max_row_bytes) {
      refuse_text(
          text_,
          message("the annotations of the image with id {} are larger than the limit of {} MiB", id,
                  max_row_bytes >> 20));
    }
  }

  void deliver() {
    std::vector<std::string> categories;
    for (const std::string& id : current_->categories) {
      if (const auto found = categories_.find(id); found != categories_.end())
        categories.push_back(found->second);
    }
    TableRow row{current_->number,
                 {{"file_name", current_->file_name},
                  {"coco",
                   fmt::format(R"({{"image":{},"annotations":[{}],"categories":[{}]}})",
                               current_->entry, current_->annotations, joined(categories, ",")),
                   false}}};
    if (current_->entry.empty())
      row.fault =
          fmt::format("an annotation refers to the image id {}, which is not in the 'images' list",
                      current_->id);
    visit_(row);
    current_.reset();
  }

  struct CocoImage {
    std::string id;
    std::uint64_t number = 0;
    std::string file_name{};
    std::string entry{};
    std::string annotations{};
    std::set<std::string> categories{};
  };

  const FileRange& text_;
  Sorter by_image_;
  const Table::RowVisitor& visit_;
  std::uint64_t images_ = 0;
  std::uint64_t annotations_ = 0;
  std::map<std::string, std::string> categories_;
  std::optional<CocoImage> current_;
};

}  // namespace

std::string read_coco(FileRange file, const TextContext& context, std::size_t memory_bytes,
                      const Table::RowVisitor& visit) {
  const FileRange text = unpack_text(std::move(file), context).bytes;
  CocoReader reader(text, context, memory_bytes, visit);
  if (reader.run(context.job) > 0) return reader.categories();
  context.findings.add(Severity::warning, "no_annotations", {.path = text.name},
                       "the 'annotations' list is missing or empty, so no image gets annotations. "
                       "Check that this is the right COCO file");
  return reader.categories();
}

}  // namespace shard::table
