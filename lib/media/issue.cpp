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
    {"empty_file", "the file is empty. Download or copy it again"},
    {"all_zeros",
     "the file contains only zeros, so its data was never written. Download or copy it again"},
    {"html_page",
     "the file is an HTML or XML page, probably from a failed download. Download it again"},
    {"lfs_pointer", "the file is a git-lfs pointer, not the real content. Run `git lfs pull`"},
    {"apple_double", "the file is a macOS AppleDouble resource file, not an image. Remove it"},
    {"not_an_image",
     "the file is not in any known image format. Remove it, or correct its extension"},
    {"image_truncated",
     "the image is truncated: some of its data is missing. Download or copy it again"},
    {"image_zeroed",
     "the image data was overwritten with zeros, starting at byte {}. Download or copy the file "
     "again"},
    {"image_bad_crc", "the PNG's {} chunk has a wrong CRC. Download or copy the file again"},
    {"image_corrupt",
     "the image is corrupt ({}). Download or copy it again. If the original has the same error, "
     "remove it or encode it again"},
    {"image_too_large", "{}"},
    {"media_truncated", "the file is truncated: {}. Download or copy it again"},
    {"media_corrupt",
     "the file is corrupt: {}. Download or copy it again. If the original has the same error, "
     "remove it or encode it again"},
    {"not_media",
     "the file is not in any known audio or video format. Remove it, or correct its extension"},
    {"image_unsupported",
     "the file is named as a JPEG but is {}, which cannot be converted to JPEG. Convert it with "
     "another tool, or correct its extension"},
    {"suspect", "the image may be damaged: {}. Open it and check that it looks right"},
    {"data_dropped", "rewriting the image dropped {}"},
    {"not_processed", "the image is {}"},
    {"media_suspect", "the file may be damaged: {}. Play it and check that it is complete"},
    {"media_empty", "the file has nothing to decode: {}. Remove it unless that is intended"},
    {"wrong_extension", "the file is really {}, so loaders that trust the extension reject it"},
    {"cmyk", "the image is CMYK. Some loaders reject it or return four channels"},
    {"orientation",
     "the image has an orientation tag with the value {}. Some loaders apply it and others do not"},
    {"missing_end_marker",
     "the image has all its pixels but no end marker. Some loaders reject it"},
    {"stray_bytes", "the image has stray bytes between its segments. Strict loaders reject it"},
    {"odd_header", "the image has an irregular header ({}). Strict loaders reject it"},
    {"high_bit_depth",
     "the image has {} bits per channel. Some loaders clip the values or do not convert them to 8 "
     "bits"},
    {"animated", "the image has several frames. Some loaders reject it or stack the frames"},
    {"broken_exif",
     "the image has corrupt EXIF data. Loaders that read the orientation fail on it"},
    {"huge_metadata",
     "the PNG's {} chunk decompresses to more than 1 MiB. Pillow rejects such files"},
    {"unchecked", "the image was not checked because it is {}, which this program cannot decode"},
    {"media_unchecked", "the audio or video was not validated and has no duration, because {}"},
    {"trailing_bytes",
     "the file has {} after the end of the image. Loaders ignore this extra data"},
    {"extreme_shape", "the image is {} pixels. Cropping or resizing such a thin image may fail"},
    {"grayscale", "the image is grayscale. Some loaders return one channel instead of three"},
    {"transparency",
     "the image has an alpha channel. Most loaders drop it without blending it with a background"},
});
static_assert(issue_wordings.size() == static_cast<std::size_t>(IssueCode::transparency) + 1);

}  // namespace

std::optional<IssueCode> find_failed_download(std::string_view file) {
  if (file.starts_with("version https://git-lfs")) return IssueCode::lfs_pointer;
  const std::size_t first = file.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  if (first == std::string_view::npos || file[first] != '<') return std::nullopt;
  // Audio without a header may begin with any byte, but does not continue as text.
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
  return Message(text.substr(0, slot)) + detail + text.substr(slot + 2) +
         (remedy.empty() ? "" : ". " + remedy);
}

Finding Issue::at(Location where) const {
  return {severity(), issue_wordings.at(static_cast<std::size_t>(code)).finding_code,
          to_message().text, std::move(where)};
}

}  // namespace shard
