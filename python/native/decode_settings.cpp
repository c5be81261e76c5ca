// Builds DecodeOptions from a Python dict.
#include "native/decode_settings.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

namespace shard::python {
namespace {

loading::CropPolicy crop_policy_of(const nb::dict& settings) {
  using Interval = std::pair<double, double>;
  using enum loading::CropPolicy::CropMode;
  const std::map<std::string, loading::CropPolicy::CropMode> kinds{{"whole", whole},
                                                                   {"centre", centre},
                                                                   {"random", random},
                                                                   {"cover_centre", cover_centre},
                                                                   {"cover_random", cover_random},
                                                                   {"full_size", full_size}};
  loading::CropPolicy policy{
      .kind = kinds.at(get<std::string>(settings, "kind")),
      .size = {get<std::uint32_t>(settings, "width"), get<std::uint32_t>(settings, "height")},
      .flips = get<bool>(settings, "flip"),
      .shorter_side = get<std::uint32_t>(settings, "shorter_side"),
      .scale = get<Interval>(settings, "scale"),
      .ratio = get<Interval>(settings, "ratio")};
  if (get<std::string>(settings, "interpolation") == "bicubic")
    policy.filter = image::ResizeFilter::bicubic;
  for (const nb::handle size : settings["buckets"]) {
    const auto [height, width] = nb::cast<std::pair<std::uint32_t, std::uint32_t>>(size);
    policy.bucket_sizes.push_back({width, height});
  }
  return policy;
}

image::PixelFormat pixel_format_of(const nb::dict& settings) {
  using enum image::ValueType;
  const std::map<std::string, image::ValueType> types{
      {"uint8", uint8}, {"float16", float16}, {"bfloat16", bfloat16}, {"float32", float32}};
  return {.type = types.at(get<std::string>(settings, "dtype")),
          .channels_first = get<bool>(settings, "channels_first"),
          .mean = get<std::array<float, 3>>(settings, "mean"),
          .deviation = get<std::array<float, 3>>(settings, "std")};
}

std::optional<loading::DeviceOptions> device_options_of(const nb::dict& settings) {
  const auto device = get<std::optional<int>>(settings, "device");
  if (!device) return std::nullopt;
  return loading::DeviceOptions{.device = *device < 0 ? std::nullopt : device,
                                .gpu_share = get<std::optional<double>>(settings, "gpu_share")};
}

}  // namespace

loading::DecodeOptions decode_options_of(const nb::dict& settings) {
  return {
      .crop = crop_policy_of(get<nb::dict>(settings, "crop")),
      .image = {from_bytes(get<nb::bytes>(settings, "image_field")),
                from_bytes(get<nb::bytes>(settings, "mask_field"))},
      .max_pixels =
          get<std::optional<std::uint64_t>>(settings, "max_pixels").value_or(default_max_pixels),
      .pins_memory = get<bool>(settings, "pin_memory"),
      .format = pixel_format_of(settings),
      .mask_value_bytes = get<std::string>(settings, "mask_dtype") == "uint16" ? 2U : 1U,
      .device = device_options_of(settings)};
}

}  // namespace shard::python
