// Decides how each member of a sample is shown, and reads those that are.
#include "jobs/inspect/sample_preview.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "formats/media/kind.h"
#include "jobs/inspect/overlays.h"

namespace shard {
namespace {

constexpr std::size_t max_shown_members = 32;
constexpr std::size_t max_shown_text_bytes = 2000;
constexpr std::uint64_t max_bytes_of_all_clips = 64 << 20;
constexpr double max_clip_seconds = 60;

/// Empty if browsers do not play the format.
std::string clip_type_of(std::string_view field) {
  const std::string_view extension = extension_of(field);
  const auto is_any = [&](std::initializer_list<std::string_view> all) {
    return is_one_of(extension, all);
  };
  const std::string kind = media_kind(field) == MediaKind::audio ? "audio/" : "video/";
  if (is_any({"wav", "flac", "aac"})) return kind + std::string(extension);
  if (is_any({"ogg", "oga", "opus", "ogv"})) return kind + "ogg";
  if (is_any({"mp4", "m4a", "m4v", "mov"})) return kind + "mp4";
  if (is_any({"webm", "mkv", "mka"})) return kind + "webm";
  return extension == "mp3" ? "audio/mpeg" : "";
}

void show_clip(SampleView& sample, std::size_t member, std::uint64_t& bytes_left,
               PreviewMember& out) {
  const std::string type = clip_type_of(out.field);
  if (type.empty() || out.size > bytes_left) {
    out.note = type.empty() ? "browsers do not play this format" : "too large to include";
    return;
  }
  const std::optional<MediaInfo> info = sample.media(member);
  out.note = info ? fmt::format("{:.1f} s", info->duration) : "";
  if (info && info->duration > max_clip_seconds) {
    out.note += ", too long to include";
    return;
  }
  bytes_left -= out.size;
  out.media_type = type;
  out.content = sample.content(member);
}

bool is_shown_as_text(std::string_view field) {
  return is_one_of(extension_of(field), std::initializer_list<std::string_view>{
                                            "txt", "text", "caption", "transcript", "json", "jsonl",
                                            "xml", "cls", "cls2", "csv", "tsv", "md", "html",
                                            "yaml", "yml", "srt", "vtt", "lab", "tags"});
}

/// The main image comes first: one with a plain extension, and a JPEG before others.
std::vector<std::size_t> members_in_shown_order(const SampleView& sample) {
  std::vector<std::size_t> order(sample.members());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t member) {
    const std::string_view field = sample.member(member).field;
    return std::tuple(!is_image_field(field), is_mask_field(field), !is_primary_image_field(field),
                      image_format_of(field) != ImageFormat::jpeg, !is_recording_field(field),
                      extension_of(field) != "txt");
  });
  return order;
}

}  // namespace

SamplePreviewer::SamplePreviewer(std::uint64_t memory_bytes, std::uint64_t samples)
    : images_({}, memory_bytes),
      max_image_bytes_(memory_share::large_media_files.of(memory_bytes)),
      // The page holds a clip three more times, as text.
      max_clip_bytes_(std::min(max_bytes_of_all_clips, memory_bytes / 8) / samples) {}

void SamplePreviewer::show_image(SampleView& sample, std::size_t member, PreviewMember& out) {
  const std::string file = sample.content(member);
  const MediaResult header = images_.read_header(file);
  out.content = images_.thumbnail(file, sample.where(), preview_side, /*is_upright=*/false);
  if (out.content.empty()) {
    out.note = "cannot be decoded";
    return;
  }
  out.media_type = "image/jpeg";
  out.note = fmt::format("{}x{}{}", header.original.width, header.original.height,
                         header.orientation.is_upright() ? "" : ", EXIF orientation not applied");
}

bool SamplePreviewer::overlay_mask(SampleView& sample, std::size_t member, image::Size main,
                                   PreviewMember& out, std::vector<std::string>& overlays) {
  const auto is_named = [&](const char* word) { return out.field.find(word) != std::string::npos; };
  // Measurements are not classes. A plain `png` beside a photograph is a mask in many datasets.
  if (main.pixels() == 0 || is_named("depth") || is_named("disparity") ||
      (!is_mask_field(out.field) && out.field != "png")) {
    return false;
  }
  const std::size_t before = overlays.size();
  images_.decode_mask(sample.content(member), sample.where(), [&](const image::Mask& mask) {
    if (!mask.has_aspect_of(main)) return;
    overlays.push_back(draw_mask(mask));
    out.note = fmt::format("{}x{}, drawn on the image", mask.size.width, mask.size.height);
  });
  return overlays.size() > before;
}

PreviewSample SamplePreviewer::prepare(SampleView& sample) {
  PreviewSample out{std::string(sample.key()), std::string(sample.split())};
  if (const std::optional<std::int64_t> label = sample.label())
    out.label = sample.class_name(label).value_or(std::to_string(*label));
  image::Size main;
  std::uint64_t clip_bytes_left = max_clip_bytes_;
  for (const std::size_t number : members_in_shown_order(sample)) {
    const auto [field, size, crc] = sample.member(number);
    if (field == "cls" && !out.label.empty()) continue;
    PreviewMember& member = out.members.emplace_back(PreviewMember{std::string(field), size});
    if (out.members.size() > max_shown_members) continue;
    if (is_recording_field(field)) {
      show_clip(sample, number, clip_bytes_left, member);
    } else if (is_image_field(field) && size > max_image_bytes_) {
      member.note = "too large for the memory limit";
    } else if (is_image_field(field)) {
      if (!overlay_mask(sample, number, main, member, out.overlays))
        show_image(sample, number, member);
      if (out.members.size() > 1 || member.content.empty()) continue;
      const ImageSize pixels = sample.image_size(number).value_or(ImageSize());
      main = {pixels.width, pixels.height};
    } else if (is_shown_as_text(field) && size <= SampleView::max_text_bytes) {
      const std::string text = sample.text(field).value_or("");
      member.media_type = "text/plain";
      member.content = clipped(text, max_shown_text_bytes);
      if (main.pixels() > 0)
        member.note = draw_annotation(field, text, main, sample.classes(), out);
    }
  }
  return out;
}

}  // namespace shard
