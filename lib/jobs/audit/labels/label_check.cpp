// The checks of `cls`, `txt` (captions or YOLO) and `json` members.
#include "jobs/audit/labels/label_check.h"

#include <fmt/format.h>

#include "formats/common/text.h"
#include "formats/labels/annotations.h"
#include "formats/table/class_names.h"
#include "formats/table/csv.h"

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
    record.has_labels = true;
    const std::string_view extension = extension_of(member.field);
    const std::string_view text = member.content.value();
    if (extension == "cls") read_class(stripped(text));
    if (extension == "txt") read_text(text);
    if (extension == "json") read_json(text);
  }

  /// A sample gets each code once.
  void fault(const char* code, std::string message) {
    if (config.annotations && !record.codes.contains(code))
      record.report_fault(findings, {Severity::error, code, std::move(message), member.where});
  }

  void read_class(std::string_view text) {
    if (as_integer(text) == text) {
      take_class_number(text, "its class");
    } else {
      fault("bad_class",
            fmt::format("its class '{}' is no whole number; fix it", clipped(text, 40)));
    }
  }

  void take_class_number(std::string_view number, std::string_view place) {
    const std::optional<std::uint64_t> value = parse_unsigned(number);
    if (value && *value < config.class_names.size() &&
        is_unused_class(config.class_names[*value], *value)) {
      fault("class_out_of_range",
            fmt::format("{} is {}, but no class has that number; fix it", place, *value));
      return;
    }
    if (value && *value < config.class_count.value_or(UINT64_MAX)) {
      record.classes.insert(config.class_names.empty() ? std::to_string(*value)
                                                       : config.class_names[*value]);
      return;
    }
    fault("class_out_of_range",
          fmt::format("{} is {}, but classes go from 0{}; fix it", place, clipped(number, 40),
                      config.class_count ? fmt::format(" to {}", *config.class_count - 1) : " up"));
  }

  void read_text(std::string_view text) {
    const bool is_main = member.field == "txt";
    if (const std::size_t valid = std::min(utf8_prefix(text), text.find('\0'));
        valid < text.size()) {
      fault("bad_text",
            fmt::format("its text is not UTF-8 from byte {} on; save it as that", valid));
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
    if (!is_main && kind == TextContent::empty) fault("empty_caption", "its text is empty; fix it");
    if (!scene) return;
    for (const labels::Object& object : scene->objects)
      take_class_number(object.category, "the class in " + object.location);
    check_boxes(*scene);
  }

  void read_json(std::string_view text) {
    if (config.annotations) {
      const bool is_marked = text.starts_with(byte_order_mark);
      const std::optional<json::Types> types = is_marked ? std::nullopt : json::types_in(text);
      if (!types) {
        fault("bad_json", is_marked ? "its JSON begins with a byte-order mark, which Python "
                                      "refuses in text; save it without"
                                    : "its JSON does not parse; fix it");
        return;
      }
      for (const auto& [json_path, bits] : *types) record.types[member.field + json_path] = bits;
    }
    std::optional<labels::Scene> scene = labels::parse_json_scene(text);
    if (!scene) return;
    for (const labels::Object& object : scene->objects) {
      if (object.caption && stripped(*object.caption).empty())
        fault("empty_caption",
              fmt::format("the caption of {} is empty; fix it", clipped(object.location, 60)));
      if (!object.category.empty())
        record.classes.insert(clipped(object.category, max_class_bytes));
    }
    if (scene->is_in_pixels) fit_to_image(*scene);
    check_boxes(*scene);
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
            fmt::format("its labels are for {}x{} pixels, but the picture has {}x{}; scale them",
                        scene.width, scene.height, upright.width, upright.height));
      return;
    }
    scene.width = upright.width;
    scene.height = upright.height;
  }

  void check_boxes(labels::Scene& scene) {
    if (!scene.fault.empty()) fault("bad_box", clipped(scene.fault, 200) + "; fix it");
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
              fmt::format("the box in {} measures {:g} by {:g}; remove it", place, width, height));
      } else if (!fits(left, width, scene.width) || !fits(top, height, scene.height)) {
        fault("box_outside",
              fmt::format("the box in {} reaches from ({:g}, {:g}) to ({:g}, {:g}), outside the "
                          "picture{}; fix it",
                          place, left, top, left + width, top + height,
                          scene.width > 0 ? fmt::format(", which ends at ({:g}, {:g})", scene.width,
                                                        scene.height)
                                          : ""));
      }
    }
  }
};

}  // namespace

bool is_label_field(std::string_view field) {
  const std::string_view extension = extension_of(field);
  return extension == "cls" || extension == "txt" || extension == "json";
}

void read_labels(const AuditConfig& config, const SampleInput& sample, Orientation orientation,
                 FindingLog& findings, SampleRecord& record) {
  for (const MemberInput& member : sample.members) {
    if (!is_label_field(member.field) || member.fault) continue;
    if (member.size <= max_label_bytes) {
      LabelCheck{config, findings, record, orientation, member}.read();
    } else if (config.annotations) {
      findings.add(Severity::warning, "unread_label", member.where,
                   "it is past the limit of 16 MiB for a label, so it passes unchecked");
    }
  }
  if (!record.has_labels && !sample.folder_class.empty()) {
    record.classes.insert(sample.folder_class);
    record.has_labels = true;
  }
}

}  // namespace shard::audit
