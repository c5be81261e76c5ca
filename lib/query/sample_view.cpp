// Derives a sample's label, text and sizes from its index entry, and reads what that lacks.
#include "query/sample_view.h"

#include <charconv>
#include <mutex>

#include "base/wording.h"
#include "formats/table/csv.h"
#include "query/media_meter.h"

namespace shard {
namespace {

/// No two numbers with the same count of digits, up to this one, have the same CRC32C.
constexpr std::size_t max_known_digits = 6;

/// A label's checksum is in the index, and tells the label without a read for each sample.
std::optional<std::int64_t> number_with_checksum(std::size_t digits, std::uint32_t crc) {
  struct Checksums {
    std::once_flag is_filled;
    std::vector<std::pair<std::uint32_t, std::uint32_t>> numbers;
  };
  static std::array<Checksums, max_known_digits> by_digits;
  Checksums& table = by_digits.at(digits - 1);
  std::call_once(table.is_filled, [&] {
    for (std::uint32_t number = 0;; ++number) {
      const std::string text = std::to_string(number);
      if (text.size() > digits) break;
      if (text.size() == digits) table.numbers.emplace_back(crc32c(as_bytes(text)), number);
    }
    std::ranges::sort(table.numbers);
  });
  const auto found = std::ranges::lower_bound(table.numbers, std::pair(crc, 0U));
  if (found == table.numbers.end() || found->first != crc) return std::nullopt;
  return found->second;
}

MediaMeter measure(SampleView& sample, std::size_t member) {
  MediaMeter meter(sample.member(member).field, sample.member(member).size);
  sample.read(member, [&](std::string_view piece) { meter.feed(piece); });
  return meter;
}

}  // namespace

std::optional<std::size_t> SampleView::find(std::string_view field) const {
  for (std::size_t i = 0; i < members(); ++i) {
    if (member(i).field == field) return i;
  }
  return std::nullopt;
}

std::uint64_t SampleView::bytes() const {
  std::uint64_t total = 0;
  for (std::size_t i = 0; i < members(); ++i) total += member(i).size;
  return total;
}

std::string SampleView::content(std::size_t member) {
  std::string bytes;
  read(member, [&](std::string_view piece) { bytes += piece; });
  return bytes;
}

std::optional<std::string> SampleView::text(std::string_view field) {
  const std::optional<std::size_t> number = find(field);
  if (!number) return std::nullopt;
  if (member(*number).size > max_text_bytes) {
    throw Error(ErrorKind::usage, where(),
                fmt::format("the field {} of this sample has {}, but at most 16 MiB can be read as "
                            "text. Select or remove such samples by `bytes` first",
                            field, byte_size(member(*number).size)));
  }
  std::string bytes = content(*number);
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  return bytes;
}

std::optional<std::int64_t> SampleView::label() {
  constexpr std::uint64_t max_label_bytes = 1024;
  const std::optional<std::size_t> number = find("cls");
  if (!number) return std::nullopt;
  const auto [field, size, crc] = member(*number);
  if (size == 0 || size > max_label_bytes) return std::nullopt;
  if (const auto known =
          crc && size <= max_known_digits ? number_with_checksum(size, *crc) : std::nullopt) {
    return known;
  }
  const std::string line = content(*number);
  const std::string_view digits =
      csv::trimmed(std::string_view(line).substr(0, line.find_last_not_of("\r\n") + 1));
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
  return error == std::errc() && end == digits.end() ? std::optional(value) : std::nullopt;
}

std::optional<std::string_view> SampleView::class_name(std::optional<std::int64_t> label) const {
  if (!label || *label < 0 || *label >= std::ssize(classes())) return std::nullopt;
  return classes()[static_cast<std::size_t>(*label)];
}

std::optional<ImageSize> SampleView::image_size(std::size_t member) {
  std::optional<IndexedImage> image = recorded_image(member);
  if (!image) image = measure(*this, member).image();
  return image ? std::optional(ImageSize{image->width, image->height}) : std::nullopt;
}

std::optional<MediaInfo> SampleView::media(std::size_t member) {
  const std::optional<MediaInfo> recorded = recorded_media(member);
  return recorded ? recorded : measure(*this, member).media();
}

}  // namespace shard
