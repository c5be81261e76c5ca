// The names of columns that have a role, and the extensions of kinds and of files.
#include "formats/row/field_names.h"

#include <algorithm>
#include <array>

#include "formats/common/text.h"
#include "formats/image/sniff.h"

namespace shard::row {

std::string clean_name(std::string_view column) {
  std::string field = ascii_lower(column);
  std::ranges::replace(field, '/', '_');
  std::ranges::replace(field, '\0', '_');
  return field.empty() ? "column" : field;
}

std::string_view role_of(std::string_view name) {
  if (name == "img" || name == "image_encoded" || name == "image_raw") return "image";
  if (name == "label" || name == "class" || name == "image_class_label") return "cls";
  return name == "text" || name == "caption" ? "txt" : name;
}

std::string field_for(const std::string& name, Kind kind, bool may_be_bare) {
  if (kind == Kind::bytes) {
    if (role_of(name) != "txt" || name == "txt") return name;
    kind = Kind::text;
  }
  if (kind_of(name) == kind || (kind == Kind::text && kind_of(name) == Kind::json)) return name;
  constexpr std::array extensions{"", "cls", "txt", "json", "npy", "pkl"};  // in Kind's order
  const std::string extension = extensions.at(static_cast<std::size_t>(kind));
  return may_be_bare && role_of(name) == extension ? extension : name + '.' + extension;
}

std::string image_field_for(const std::string& name, std::string_view extension, bool may_be_bare) {
  return (may_be_bare && role_of(name) == "image" ? "" : name + '.') + std::string(extension);
}

std::string_view image_extension(std::string_view content) {
  constexpr std::array extensions{"jpg",  "png",  "webp", "gif", "bmp",
                                  "tif",  // ImageFormat's order
                                  "avif", "heic", "jxl",  "jp2", "ppm"};
  const std::optional<ImageFormat> format = sniff_image(content);
  return format ? extensions.at(static_cast<std::size_t>(*format)) : "";
}

std::string_view audio_or_video_extension(std::string_view content) {
  const auto has = [&](std::size_t offset, std::string_view signature) {
    return content.substr(std::min(offset, content.size())).starts_with(signature);
  };
  if (has(0, "RIFF")) return has(8, "WAVE") ? "wav" : has(8, "AVI ") ? "avi" : "";
  if (has(0, "fLaC")) return "flac";
  if (has(0, "OggS")) return "ogg";
  if (has(0, "ID3") || has(0, "\xff\xfb") || has(0, "\xff\xf3")) return "mp3";
  if (has(4, "ftyp")) return has(8, "M4A ") ? "m4a" : "mp4";
  return has(0, "\x1a\x45\xdf\xa3") ? "mkv" : "";
}

}  // namespace shard::row
