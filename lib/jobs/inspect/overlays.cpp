// Colours masks by nearest neighbour, and scales the objects of a Scene to fractions of the image.
#include "jobs/inspect/overlays.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/wording.h"
#include "formats/labels/annotations.h"
#include "media/image/encoders.h"
#include "media/image/image_processor.h"

namespace shard {
namespace {

constexpr std::size_t max_drawn_objects = 500;

/// `value_at` gets a position in an image of `size`.
std::string draw_values(image::Size size,
                        const std::function<std::size_t(std::size_t, std::size_t)>& value_at) {
  constexpr auto colours = std::to_array<std::uint32_t>(
      {0xff3355, 0x22cc66, 0x3388ff, 0xffcc00, 0xcc44ff, 0x00ddee, 0xff8822, 0xaaee22, 0xff77cc,
       0x008877, 0x5544dd, 0xaa6622, 0xffffff});
  image::Raster raster(image::fit(size, {.max_side = preview_side}));
  const auto nearest = [](std::size_t at, std::size_t shown, std::size_t whole) {
    return ((2 * at) + 1) * whole / (2 * shown);
  };
  for (std::size_t y = 0; y < raster.size.height; ++y) {
    for (std::size_t x = 0; x < raster.size.width; ++x) {
      const std::size_t value = value_at(nearest(x, raster.size.width, size.width),
                                         nearest(y, raster.size.height, size.height));
      if (value == 0) continue;
      const std::uint32_t colour = colours.at((value - 1) % colours.size());
      raster.row(y)[x] = {static_cast<std::uint8_t>(colour >> 16),
                          static_cast<std::uint8_t>(colour >> 8), static_cast<std::uint8_t>(colour),
                          128};
    }
  }
  return image::encode_png(raster, false, true, {});
}

/// Empty unless some object has a run-length mask of the image's size.
std::string draw_run_lengths(std::span<const labels::Object> objects, image::Size size) {
  std::vector<labels::RunLengths> ends;
  for (const labels::Object& object : objects) {
    if (object.runs.empty() || object.mask_size != labels::FrameSize{size.width, size.height})
      continue;
    std::partial_sum(object.runs.begin(), object.runs.end(),
                     std::back_inserter(ends.emplace_back()));
  }
  if (ends.empty()) return {};
  return draw_values(size, [&](std::size_t x, std::size_t y) {
    const auto covers = [&](const labels::RunLengths& mask) {
      const auto run = std::ranges::upper_bound(mask, (x * size.height) + y);
      return run != mask.end() && (run - mask.begin()) % 2 == 1;
    };
    const auto found = std::ranges::find_if(ends, covers);
    return found == ends.end() ? 0 : static_cast<std::size_t>(found - ends.begin()) + 1;
  });
}

std::optional<labels::Scene> parse_any_scene(std::string_view field, std::string_view text) {
  const std::string_view extension = extension_of(field);
  if (extension == "txt") return labels::parse_yolo(text);
  if (extension == "xml") return labels::parse_voc(text);
  return extension == "json" ? labels::parse_json_scene(text, /*with_masks=*/true) : std::nullopt;
}

PreviewShape shape_of(labels::Object& object, double width, double height,
                      std::span<const std::string> classes) {
  PreviewShape shape{.label = object.category, .polygons = std::move(object.polygons)};
  if (const std::uint64_t number = parse_unsigned(shape.label).value_or(UINT64_MAX);
      number < classes.size())
    shape.label = classes[number];
  if (const auto& box = object.box)
    shape.box = {box->left / width, box->top / height, box->width / width, box->height / height};
  for (std::vector<double>& polygon : shape.polygons) {
    for (std::size_t i = 0; i < polygon.size(); ++i) polygon[i] /= i % 2 == 0 ? width : height;
  }
  return shape;
}

}  // namespace

std::string draw_mask(const image::Mask& mask) {
  return draw_values(mask.size, [&](std::size_t x, std::size_t y) {
    return mask.values[(y * mask.size.width) + x];
  });
}

std::string draw_annotation(std::string_view field, std::string_view text, image::Size image,
                            std::span<const std::string> classes, PreviewSample& sample) try {
  std::optional<labels::Scene> scene = parse_any_scene(field, text);
  if (!scene) return {};
  // Pixels are drawn as they are, so that an annotation for another size is seen not to fit.
  const double width = scene->is_in_pixels ? image.width : scene->width;
  const double height = scene->is_in_pixels ? image.height : scene->height;
  std::erase_if(scene->objects, [](const labels::Object& object) {
    return !object.box && object.polygons.empty() && object.runs.empty();
  });
  const std::span objects =
      std::span(scene->objects).first(std::min(scene->objects.size(), max_drawn_objects));
  for (labels::Object& object : objects)
    sample.shapes.push_back(shape_of(object, width, height, classes));
  if (std::string overlay = draw_run_lengths(objects, image); !overlay.empty())
    sample.overlays.push_back(std::move(overlay));

  std::vector<std::string> remarks;
  if (!scene->objects.empty()) remarks.push_back(counted(scene->objects.size(), "object"));
  if (objects.size() < scene->objects.size())
    remarks.push_back(fmt::format("{} are drawn", objects.size()));
  if (scene->width > 0 && (scene->width != width || scene->height != height))
    remarks.push_back(fmt::format("for an image of {}x{}", scene->width, scene->height));
  if (!scene->fault.empty()) remarks.push_back(scene->fault);
  return joined(remarks, ", ");
} catch (const FormatError& error) {
  return fmt::format("cannot be drawn: {}", error.what());
}

}  // namespace shard
