// The finding code and the wording of each issue.
#include "media/issue.h"

#include <algorithm>
#include <array>

#include "formats/common/text.h"

namespace shard {
namespace {

struct IssueWording {
  const char* finding_code;
  std::string_view text;
};

/// In the order of IssueCode.
constexpr auto issue_wordings = std::to_array<IssueWording>({
    {"empty_file", "it is empty; fetch it again"},
    {"all_zeros", "it holds only zeros, so it was never written; fetch it again"},
    {"html_page", "it is an HTML or XML page, as a failed download leaves; fetch it again"},
    {"lfs_pointer", "it is a git-lfs pointer, not the file itself; run git lfs pull"},
    {"apple_double", "it is a macOS AppleDouble resource file, not an image; remove it"},
    {"not_an_image", "it is in no known image format; remove it, or correct its extension"},
    {"image_truncated", "it is truncated: its data ends before the image does; fetch it again"},
    {"image_zeroed", "it is zeroed from byte {}, where image data was; fetch it again"},
    {"image_bad_crc", "the CRC of its {} chunk is wrong; fetch it again"},
    {"image_corrupt", "it cannot be decoded ({}); fetch it again"},
    {"image_too_large", "{}"},
    {"media_truncated", "it is truncated: it has {}; fetch it again"},
    {"image_unsupported",
     "it is {}, which cannot be made into the JPEG that its name claims; "
     "convert it, or give it its true extension"},
    {"suspect", "it is suspect: {}; look at the image"},
    {"data_dropped", "rewriting it dropped {}"},
    {"not_processed", "it is {}"},
    {"wrong_extension", "it is really {}, which loaders that trust the name reject"},
    {"cmyk", "it is CMYK, which some loaders reject or give four channels"},
    {"orientation", "it has EXIF or XMP orientation {}, which only some loaders apply"},
    {"missing_end_marker", "it is whole but lacks its end marker, so some loaders reject it"},
    {"stray_bytes", "it has stray bytes between its parts, which strict loaders reject"},
    {"odd_header", "its header is irregular ({}), which strict loaders reject"},
    {"high_bit_depth", "it has {} bits a sample, which some loaders clip or pass on"},
    {"animated", "it has several frames, which some loaders reject or stack"},
    {"broken_exif", "its EXIF block is broken, which fails loaders that look for an orientation"},
    {"huge_metadata", "its {} chunk inflates past 1 MiB, which Pillow rejects"},
    {"unchecked", "it is {}, which cannot be decoded here, so it passes unchecked"},
    {"trailing_bytes", "{} follow the image's end; loaders ignore them"},
    {"extreme_shape", "it is {} pixels, which crops and resizing may fail on"},
    {"grayscale", "it has one channel, which some loaders do not expand to three"},
    {"transparency", "it has an alpha channel, which most loaders drop without blending"},
});
static_assert(issue_wordings.size() == static_cast<std::size_t>(IssueCode::transparency) + 1);

}  // namespace

std::optional<IssueCode> find_failed_download(std::string_view file) {
  if (file.starts_with("version https://git-lfs")) return IssueCode::lfs_pointer;
  const std::size_t first = file.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  if (first == std::string_view::npos || file[first] != '<') return std::nullopt;
  // Audio without a header may begin with any byte, but does not go on as text.
  const std::string_view start = file.substr(first, 1024);
  const bool is_text = std::ranges::none_of(start, [](char c) { return is_ascii(c) && c < '\t'; });
  return is_text ? std::optional(IssueCode::html_page) : std::nullopt;
}

Severity Issue::severity() const {
  if (code < IssueCode::suspect) return Severity::error;
  return code < IssueCode::unchecked ? Severity::warning : Severity::note;
}

Message Issue::to_message() const {
  const std::string text(issue_wordings.at(static_cast<std::size_t>(code)).text);
  const std::size_t slot = text.find("{}");
  if (slot == std::string::npos) return text;
  return Message(text.substr(0, slot)) + detail + text.substr(slot + 2);
}

Finding Issue::at(Location where) const {
  return {severity(), issue_wordings.at(static_cast<std::size_t>(code)).finding_code,
          to_message().text, std::move(where)};
}

}  // namespace shard
