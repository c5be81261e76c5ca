// libpng and zlib as the judges of our PNG decoder.
#include "png_oracle.h"

#include <png.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <vector>

#include "formats/common/bytes.h"
#include "formats/png/chunks.h"
#include "formats/png/decode.h"
#include "formats/png/inflater.h"

namespace shard::test {
namespace {

constexpr std::size_t max_oracle_bytes = 16 << 20;

void read_from_view(png_structp reader, png_bytep into, std::size_t bytes) {
  auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(reader));
  if (bytes > rest.size()) png_error(reader, "the file ends");
  rest.remove_prefix(rest.copy(reinterpret_cast<char*>(into), bytes));
}

bool read_with_libpng(png_structp reader, png_infop info, std::string& pixels) {
  if (setjmp(png_jmpbuf(reader)) != 0) return false;
  png_set_sig_bytes(reader, png_signature_bytes);
  png_set_user_limits(reader, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_set_crc_action(reader, PNG_CRC_QUIET_USE, PNG_CRC_QUIET_USE);
  png_set_keep_unknown_chunks(reader, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
  png_read_info(reader, info);
  const std::size_t width = png_get_image_width(reader, info);
  const std::size_t height = png_get_image_height(reader, info);
  if (width * height > max_oracle_bytes / 4) return false;
  png_set_expand(reader);
  png_set_scale_16(reader);
  png_set_gray_to_rgb(reader);
  png_set_add_alpha(reader, 0xFFFF, PNG_FILLER_AFTER);
  const int passes = png_set_interlace_handling(reader);
  png_read_update_info(reader, info);
  pixels.resize(4 * width * height);
  for (int pass = 0; pass < passes; ++pass) {
    for (std::size_t y = 0; y < height; ++y)
      png_read_row(reader, reinterpret_cast<png_bytep>(&pixels[4 * width * y]), nullptr);
  }
  return true;
}

/// Inflates until the stream ends or fails. Returns whether it ended, and leaves the unused input.
bool run_zlib(std::string_view& input, int window_bits, std::size_t max_bytes,
              std::string& output) {
  z_stream stream{};
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
  stream.avail_in = static_cast<uInt>(input.size());
  int status = inflateInit2(&stream, window_bits);
  std::array<char, 4096> piece{};
  while (status == Z_OK && output.size() <= max_bytes) {
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = piece.size();
    status = inflate(&stream, Z_NO_FLUSH);
    output.append(piece.data(), piece.size() - stream.avail_out);
  }
  input.remove_prefix(stream.total_in);
  inflateEnd(&stream);
  return status == Z_STREAM_END && output.size() <= max_bytes;
}

std::optional<std::string> our_png_pixels(const png::Layout& layout, png::Region region) {
  const std::size_t stride = std::size_t{4} * region.width;
  std::string pixels(stride * region.height, '?');
  const auto row = [&](std::size_t y) {
    return reinterpret_cast<std::uint8_t*>(&pixels.at(y * stride));
  };
  if (!png::decode(layout, region, {row})) return std::nullopt;
  return pixels;
}

std::vector<std::string_view> idat_data(std::string_view file) {
  std::vector<std::string_view> parts;
  std::string_view rest = file.substr(std::min(png_signature_bytes, file.size()));
  while (const std::optional<PngChunk> chunk = take_png_chunk(rest)) {
    if (chunk->type == "IDAT") parts.push_back(chunk->data);
  }
  return parts;
}

std::string idat_stream(std::string_view file) {
  std::string stream;
  for (const std::string_view part : idat_data(file)) stream += part;
  return stream;
}

}  // namespace

std::optional<std::string> libpng_pixels(std::string_view file) {
  const auto stop = [](png_structp reader, const char*) { png_longjmp(reader, 1); };
  png_structp reader = png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, stop, stop);
  png_infop info = png_create_info_struct(reader);
  std::string_view rest = file.substr(std::min(png_signature_bytes, file.size()));
  png_set_read_fn(reader, &rest, read_from_view);
  std::string pixels;
  const bool is_read = read_with_libpng(reader, info, pixels);
  png_destroy_read_struct(&reader, &info, nullptr);
  if (!is_read) return std::nullopt;
  return pixels;
}

std::optional<std::string> zlib_output(std::string_view stream, std::size_t max_bytes) {
  std::string output;
  constexpr int window_from_header = 0;
  if (!run_zlib(stream, window_from_header, max_bytes, output) || !stream.empty())
    return std::nullopt;
  return output;
}

std::optional<std::string> inflater_output(std::string_view stream, std::size_t max_bytes) try {
  const std::string chunk = encode_png_chunk("IDAT", stream);
  png::Inflater inflater(chunk);
  std::string output;
  for (auto piece = inflater.next(); !piece.empty(); piece = inflater.next()) {
    output += as_text(std::as_bytes(piece));
    if (output.size() > max_bytes) return std::nullopt;
  }
  return output;
} catch (const FormatError&) {
  return std::nullopt;
}

bool png_validator_accepts(std::string_view file) {
  const std::optional<png::Layout> layout = png::parse_layout(file);
  return layout && png::validate(*layout);
}

bool png_agrees_with_libpng(std::string_view file) {
  const std::optional<png::Layout> layout = png::parse_layout(file);
  if (!layout) return true;
  const bool is_accepted = png::validate(*layout);
  const std::uint32_t width = layout->width;
  const std::uint32_t height = layout->height;
  if (std::uint64_t{width} * height > max_oracle_bytes / 4) return true;
  const std::optional<std::string> expected = is_accepted ? libpng_pixels(file) : std::nullopt;
  if (is_accepted != expected.has_value()) return false;
  if (layout->row_bytes(width) > 64 << 10) return true;
  if (our_png_pixels(*layout, {0, 0, width, height}) != expected) return false;
  if (!expected) return true;

  const png::Region part{width / 3, height / 3, (width + 1) / 2, (height + 1) / 2};
  std::string expected_part;
  for (std::size_t y = part.top; y < part.top + part.height; ++y)
    expected_part.append(*expected, 4 * ((y * width) + part.left), std::size_t{4} * part.width);
  return our_png_pixels(*layout, part) == expected_part;
}

std::string with_right_adler(std::string file) {
  const std::string stream = idat_stream(file);
  if (stream.size() < 6) return file;
  std::string_view raw = std::string_view(stream).substr(2);
  std::string output;
  run_zlib(raw, -MAX_WBITS, max_oracle_bytes, output);
  uLong adler = adler32_z(1, reinterpret_cast<const Bytef*>(output.data()), output.size());
  std::vector<std::string_view> parts = idat_data(file);
  std::ranges::reverse(parts);
  int bytes_left = 4;
  for (const std::string_view part : parts) {
    const auto start = static_cast<std::size_t>(part.data() - file.data());
    for (std::size_t at = part.size(); at > 0 && bytes_left > 0; --bytes_left, adler >>= 8)
      file[start + --at] = static_cast<char>(adler);
  }
  return file;
}

bool png_accepts_no_more_than_libpng(std::string_view input) {
  const std::string corrected = with_right_adler(std::string(input));
  const std::string stream = idat_stream(corrected);
  const std::optional<std::string> output = inflater_output(stream, max_oracle_bytes);
  return (!output || output == zlib_output(stream, max_oracle_bytes)) &&
         png_agrees_with_libpng(corrected) && (corrected == input || png_agrees_with_libpng(input));
}

}  // namespace shard::test
