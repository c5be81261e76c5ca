// The signatures and extensions of the image formats.
#include "formats/image/sniff.h"

#include <algorithm>
#include <array>

#include "formats/common/bytes.h"
#include "formats/common/text.h"

namespace shard {
namespace {

using namespace std::string_view_literals;
using enum ImageFormat;
using FormatPattern = std::pair<std::string_view, ImageFormat>;

constexpr auto signatures = std::to_array<FormatPattern>({{"\xff\xd8\xff", jpeg},
                                                          {"\x89PNG\r\n\x1a\n", png},
                                                          {"GIF87a", gif},
                                                          {"GIF89a", gif},
                                                          {"II*\0"sv, tiff},
                                                          {"MM\0*"sv, tiff},
                                                          {"II+\0"sv, tiff},
                                                          {"MM\0+"sv, tiff},
                                                          {"\xff\x0a", jpeg_xl},
                                                          {"\0\0\0\x0cJXL "sv, jpeg_xl},
                                                          {"\0\0\0\x0cjP  "sv, jpeg_2000},
                                                          {"\xff\x4f\xff\x51", jpeg_2000}});

constexpr auto fields = std::to_array<FormatPattern>({{"jpg", jpeg},
                                                      {"jpeg", jpeg},
                                                      {"jpe", jpeg},
                                                      {"jfif", jpeg},
                                                      {"png", png},
                                                      {"webp", webp},
                                                      {"gif", gif},
                                                      {"bmp", bmp},
                                                      {"tif", tiff},
                                                      {"tiff", tiff},
                                                      {"avif", avif},
                                                      {"heic", heic},
                                                      {"heif", heic},
                                                      {"jxl", jpeg_xl},
                                                      {"jp2", jpeg_2000},
                                                      {"ppm", netpbm},
                                                      {"pgm", netpbm},
                                                      {"pbm", netpbm},
                                                      {"pnm", netpbm}});

std::string_view part(std::string_view bytes, std::size_t offset, std::size_t length) {
  return bytes.substr(std::min(offset, bytes.size()), length);
}

/// An ISO media file lists its brands in its first box.
std::optional<ImageFormat> sniff_brands(std::string_view bytes) {
  const std::string_view box = bytes.substr(0, std::min(big_endian(bytes.substr(0, 4)), 256U));
  const auto has = [&](std::string_view brand) {
    return box.find(brand) != std::string_view::npos;
  };
  if (has("avif") || has("avis")) return avif;
  if (has("heic") || has("heix") || has("mif1") || has("msf1")) return heic;
  return std::nullopt;
}

}  // namespace

std::optional<ImageFormat> sniff_image(std::string_view bytes) {
  for (const auto& [signature, format] : signatures) {
    if (bytes.starts_with(signature)) return format;
  }
  if (bytes.starts_with("RIFF") && part(bytes, 8, 4) == "WEBP") return webp;
  if (bytes.starts_with("BM") && part(bytes, 15, 3) == "\0\0\0"sv) return bmp;
  if (part(bytes, 4, 4) == "ftyp") return sniff_brands(bytes);
  if (bytes.size() > 8 && bytes[0] == 'P' && bytes[1] >= '1' && bytes[1] <= '7' &&
      " \t\r\n"sv.find(bytes[2]) != std::string_view::npos) {
    return netpbm;
  }
  return std::nullopt;
}

std::optional<ImageFormat> image_format_of(std::string_view field) {
  field = extension_of(field);  // as in `seg.png`
  // Called several times for each file, so the first letter spares most calls of memcmp().
  const auto found = std::ranges::find_if(fields, [&](const FormatPattern& known) {
    return field.starts_with(known.first.front()) && field == known.first;
  });
  return found == fields.end() ? std::nullopt : std::optional(found->second);
}

std::string_view name_of(ImageFormat format) {
  constexpr std::array names{"JPEG", "PNG",  "WebP",    "GIF",       "BMP",   "TIFF",
                             "AVIF", "HEIC", "JPEG XL", "JPEG 2000", "Netpbm"};
  return names.at(static_cast<std::size_t>(format));
}

std::size_t find_zero_run(std::string_view bytes, std::size_t& from, std::size_t least) {
  // A long enough run covers a whole word at one of these steps.
  for (std::size_t at = from; at + 8 <= bytes.size(); at += least - 8) {
    if (load<std::uint64_t>(&bytes[at]) != 0) continue;
    const std::size_t start = std::max(from, bytes.find_last_not_of('\0', at) + 1);
    const std::size_t end = std::min(bytes.find_first_not_of('\0', at), bytes.size());
    if (end - start >= least) {
      from = start;
      return end - start;
    }
  }
  return 0;
}

}  // namespace shard
