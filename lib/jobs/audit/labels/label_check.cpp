// The checks of `cls`, `txt` (captions or YOLO), `json` and `xml` (VOC) members.
#include "jobs/audit/labels/label_check.h"

#include <fmt/format.h>

#include "formats/common/bytes.h"
#include "formats/common/text.h"
#include "formats/labels/annotations.h"
#include "formats/table/class_names.h"
#include "formats/table/csv.h"
#include "jobs/audit/labels/mask_sizes.h"

namespace shard::audit {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
constexpr std::size_t max_class_bytes = 200;

std::string_view stripped(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return csv::trimmed(text.substr(0, text.find_last_not_of(blanks) + 1));
}

/// Reads one label member into its sample's record.
struct LabelCheck {
  const AuditConfig& config;
  FindingLog& findings;
  SampleRecord& record;
  Orientation orientation;
  const MemberInput& member;

  void read() {
    const std::string_view extension = extension_of(member.field);
    const std::string_view text = member.content.value();
    if (extension != "xml" || read_voc(text)) record.has_labels = true;
    if (extension == "cls") read_class(stripped(text));
    if (extension == "txt") read_text(text);
    if (extension == "json") read_json(text);
  }

  /// Reports an error, at most once for each code and sample. `box` is the box that it is about.
  void fault(const char* code, std::string message, std::optional<ThumbnailBox> box = {}) {
    if (!config.annotations || record.codes.contains(code)) return;
    record.report_fault(findings, {Severity::error, code, std::move(message), member.where});
    if (box) record.boxes.emplace(code, *box);
  }

  /// Converts a box from the units of `scene` to pixels of the upright image. Returns nothing if no
  /// thumbnail will show it.
  [[nodiscard]] std::optional<ThumbnailBox> on_thumbnail(
      const std::optional<labels::BoundingBox>& box, const labels::Scene& scene) const {
    if (!config.thumbnails || !box || scene.width <= 0 || scene.height <= 0) return std::nullopt;
    std::pair across(box->left / scene.width, (box->left + box->width) / scene.width);
    std::pair down(box->top / scene.height, (box->top + box->height) / scene.height);
    // Labelling tools show the upright image. Only a stated size with the shape of the stored image
    // proves that this one did not.
    const double stored_shape = static_cast<double>(record.width) - record.height;
    if (orientation.swaps_axes() && (scene.width - scene.height) * stored_shape > 0) {
      if (orientation.mirrors_columns()) across = {1 - across.first, 1 - across.second};
      if (orientation.mirrors_rows()) down = {1 - down.first, 1 - down.second};
      std::swap(across, down);
    }
    const auto [width, height] = image::Size{record.width, record.height}.rotated(orientation);
    const auto [left, right] = std::minmax(across.first, across.second);
    const auto [top, bottom] = std::minmax(down.first, down.second);
    return ThumbnailBox{left * width, top * height, right * width, bottom * height, width, height};
  }

  void read_class(std::string_view text) {
    if (as_integer(text) == text) {
      take_class_number(text, "the class");
    } else {
      fault("bad_class",
            fmt::format("the class '{}' is not an integer. Fix the label", clipped(text, 40)));
    }
  }

  void take_class_number(std::string_view number, std::string_view place,
                         std::optional<ThumbnailBox> box = {}) {
    const std::optional<std::uint64_t> value = parse_unsigned(number);
    if (value && *value < config.class_names.size() &&
        is_unused_class(config.class_names[*value], *value)) {
      fault("class_out_of_range",
            fmt::format("{} is {}, but the class list does not use that number. Fix the label",
                        place, *value),
            box);
      return;
    }
    if (value && *value < config.class_count.value_or(UINT64_MAX)) {
      record.classes.insert(config.class_names.empty() ? std::to_string(*value)
                                                       : config.class_names[*value]);
      return;
    }
    fault("class_out_of_range",
          fmt::format("{} is {}, but class numbers {}. Fix the label", place, clipped(number, 40),
                      config.class_count ? fmt::format("go from 0 to {}", *config.class_count - 1)
                                         : "must be integers from 0 up"),
          box);
  }

  void read_text(std::string_view text) {
    const bool is_main = member.field == "txt";
    if (const std::size_t valid = std::min(utf8_prefix(text), text.find('\0'));
        valid < text.size()) {
      fault("bad_text",
            fmt::format("the text is not valid UTF-8 at byte {}. Save the file as UTF-8", valid));
      return;
    }
    if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
    const bool may_be_boxes = is_main && record.image_bytes > 0;
    std::optional<labels::Scene> scene = may_be_boxes ? labels::parse_yolo(text) : std::nullopt;
    const TextContent kind = scene                    ? TextContent::boxes
                             : stripped(text).empty() ? TextContent::empty
                                                      : TextContent::caption;
    // Whether an empty `txt` is a bad caption or an image without boxes depends on the other
    // samples.
    if (is_main) record.text = kind;
    if (!is_main && kind == TextContent::empty)
      fault("empty_caption",
            fmt::format("the {} field is empty. Add the text or remove the sample", member.field));
    if (!scene) return;
    for (const labels::Object& object : scene->objects)
      take_class_number(object.category, "the class in " + object.location,
                        on_thumbnail(object.box, *scene));
    check_boxes(*scene);
  }

  void read_json(std::string_view text) {
    if (config.annotations) {
      const bool is_marked = text.starts_with(byte_order_mark);
      const std::optional<json::Types> types = is_marked ? std::nullopt : json::types_in(text);
      if (!types) {
        fault("bad_json", is_marked ? "the JSON starts with a byte order mark (BOM), which Python "
                                      "rejects in text. Save the file as UTF-8 without a BOM"
                                    : "the JSON is not valid. Fix the file");
        return;
      }
      for (const auto& [json_path, bits] : *types) record.types[member.field + json_path] = bits;
    }
    if (std::optional<labels::Scene> scene = labels::parse_json_scene(text)) read_scene(*scene);
  }

  /// Returns false for other XML.
  bool read_voc(std::string_view text) try {
    std::optional<labels::Scene> scene = labels::parse_voc(text);
    if (!scene) return false;
    // Like a JSON object, it shows that the sample has more labels than its class.
    if (config.annotations) record.types[member.field] = json::object;
    read_scene(*scene);
    return true;
  } catch (const FormatError& error) {
    fault("bad_xml",
          fmt::format("this VOC file cannot be read, because {}. Fix the file", error.what()));
    return true;
  }

  void read_scene(labels::Scene& scene) {
    if (scene.is_in_pixels) fit_to_image(scene);
    check_mask_sizes(scene);
    for (const labels::Object& object : scene.objects) {
      if (object.caption && stripped(*object.caption).empty())
        fault("empty_caption",
              fmt::format("the caption of {} is empty. Add a caption or remove the annotation",
                          clipped(object.location, 60)),
              on_thumbnail(object.box, scene));
      if (!object.category.empty())
        record.classes.insert(clipped(object.category, max_class_bytes));
    }
    check_boxes(scene);
  }

  void check_mask_sizes(const labels::Scene& scene) {
    if (!config.annotations || record.codes.contains("wrong_picture_size")) return;
    for (const labels::Object& object : scene.objects) {
      const auto [width, height] = object.mask_size;
      if (std::optional<Finding> warning = compare_mask(record, {width, height}, member.where)) {
        warning->message = fmt::format("in {}, {}", clipped(object.location, 60), warning->message);
        record.report(findings, std::move(*warning));
        return;
      }
    }
  }

  /// Tools differ on whether they apply EXIF, so labels may describe the image either way.
  void fit_to_image(labels::Scene& scene) {
    const image::Size stored{record.width, record.height};
    if (stored.pixels() == 0) return;
    const image::Size upright = stored.rotated(orientation);
    const auto is_stated = [&](image::Size size) {
      return scene.width == size.width && scene.height == size.height;
    };
    if (is_stated(stored) || is_stated(upright)) return;
    if (scene.width > 0 && scene.height > 0) {
      fault("wrong_picture_size",
            fmt::format("the labels are for an image of {}x{} pixels, but the image is {}x{}. "
                        "Scale the labels to match",
                        scene.width, scene.height, upright.width, upright.height));
      return;
    }
    scene.width = upright.width;
    scene.height = upright.height;
  }

  void check_boxes(const labels::Scene& scene) {
    if (!scene.fault.empty())
      fault("bad_box", clipped(scene.fault, 200) + ". Fix the label",
            on_thumbnail(scene.fault_box, scene));
    // Allows for rounding: one pixel, or a thousandth of the side.
    const auto fits = [&](double begin, double extent, double side) {
      const double slack = scene.is_in_pixels ? 1 : side / 1000;
      return begin >= -slack && (side == 0 || begin + extent <= side + slack);
    };
    for (const labels::Object& object : scene.objects) {
      if (!object.box) continue;
      const auto [left, top, width, height] = *object.box;
      const std::string place = clipped(object.location, 60);
      if (width <= 0 || height <= 0) {
        fault("empty_box",
              fmt::format(
                  "the box in {} has no area (width {:g}, height {:g}). Fix or remove the box",
                  place, width, height),
              on_thumbnail(object.box, scene));
      } else if (!fits(left, width, scene.width) || !fits(top, height, scene.height)) {
        fault("box_outside",
              fmt::format("the box in {} goes outside the image. The box is from ({:g}, {:g}) to "
                          "({:g}, {:g}){}. Fix or clip the box",
                          place, left, top, left + width, top + height,
                          scene.width > 0 ? fmt::format(", and the image ends at ({:g}, {:g})",
                                                        scene.width, scene.height)
                                          : ""),
              on_thumbnail(object.box, scene));
      }
    }
  }
};

}  // namespace

bool is_label_field(std::string_view field) {
  const std::string_view extension = extension_of(field);
  return extension == "cls" || extension == "txt" || extension == "json" || extension == "xml";
}

void read_labels(const AuditConfig& config, const SampleInput& sample, Orientation orientation,
                 FindingLog& findings, SampleRecord& record) {
  for (const MemberInput& member : sample.members) {
    if (!is_label_field(member.field) || member.fault) continue;
    if (member.size <= max_label_bytes) {
      LabelCheck{config, findings, record, orientation, member}.read();
    } else if (config.annotations) {
      findings.add(Severity::warning, "unread_label", member.where,
                   "this label was not checked because it is larger than 16 MiB");
    }
  }
  if (!record.has_labels && !sample.folder_class.empty() && !is_voc_mask(record.where.path)) {
    record.classes.insert(sample.folder_class);
    record.has_labels = true;
  }
}

}  // namespace shard::audit
