#include "media/image/issue.h"

#include <fmt/format.h>

namespace shard::image {
namespace {

struct Wording {
  const char* code;
  const char* message;
};

Wording wording_of(IssueCode code) {
  switch (code) {
    case IssueCode::empty_file:
      return {"empty_file", "it is empty; fetch it again"};
    case IssueCode::all_zeros:
      return {"all_zeros", "it holds only zeros, so it was never written; fetch it again"};
    case IssueCode::html_page:
      return {"html_page",
              "it is an HTML or XML page, as a failed download leaves; fetch it again"};
    case IssueCode::lfs_pointer:
      return {"lfs_pointer", "it is a git-lfs pointer, not the image; run git lfs pull"};
    case IssueCode::apple_double:
      return {"apple_double", "it is a macOS AppleDouble resource file, not an image; remove it"};
    case IssueCode::not_an_image:
      return {"not_an_image", "it is in no known image format; remove it, or mend its extension"};
    case IssueCode::truncated:
      return {"image_truncated",
              "it is truncated: its data ends before the picture does; fetch it again"};
    case IssueCode::zeroed:
      return {"image_zeroed", "it is zeroed from byte {}, where picture data was; fetch it again"};
    case IssueCode::bad_crc:
      return {"image_bad_crc", "the CRC of its {} chunk is wrong; fetch it again"};
    case IssueCode::corrupt:
      return {"image_corrupt", "it cannot be decoded ({}); fetch it again"};
    case IssueCode::too_large:
      return {"image_too_large", "{}"};
    case IssueCode::suspect:
      return {"suspect", "it is suspect: {}; look at the picture"};
    case IssueCode::wrong_extension:
      return {"wrong_extension", "it is really {}, which loaders that trust the name reject"};
    case IssueCode::cmyk:
      return {"cmyk", "it is CMYK, which some loaders reject or give four channels"};
    case IssueCode::orientation:
      return {"orientation", "it has EXIF orientation {}, which only some loaders apply"};
    case IssueCode::missing_end_marker:
      return {"missing_end_marker",
              "it is whole but lacks its end marker, so some loaders reject it"};
    case IssueCode::stray_bytes:
      return {"stray_bytes", "it has stray bytes between its parts, which strict loaders reject"};
    case IssueCode::odd_header:
      return {"odd_header", "its header is irregular ({}), which strict loaders reject"};
    case IssueCode::deep_samples:
      return {"high_bit_depth", "it has {} bits a sample, which some loaders clip or pass on"};
    case IssueCode::animated:
      return {"animated", "it has several frames, which some loaders reject or stack"};
    case IssueCode::broken_exif:
      return {"broken_exif",
              "its EXIF block is broken, which fails loaders that look for an orientation"};
    case IssueCode::huge_metadata:
      return {"huge_metadata", "its {} chunk inflates past 1 MiB, which Pillow rejects"};
    case IssueCode::unchecked:
      return {"unchecked", "it is {}, which cannot be decoded here, so it passes unchecked"};
    case IssueCode::trailing_bytes:
      return {"trailing_bytes", "{} follow the image's end; loaders ignore them"};
    case IssueCode::extreme_shape:
      return {"extreme_shape", "it is {} pixels, which crops and resizing may fail on"};
    case IssueCode::grayscale:
      return {"grayscale", "it has one channel, which some loaders do not expand to three"};
    case IssueCode::transparency:
      break;
  }
  return {"transparency", "it has an alpha channel, which most loaders drop without blending"};
}

}  // namespace

Severity Issue::severity() const {
  if (code < IssueCode::suspect) return Severity::error;
  return code < IssueCode::unchecked ? Severity::warning : Severity::note;
}

Finding Issue::at(Location where) const {
  const Wording wording = wording_of(code);
  return {severity(), wording.code, fmt::format(fmt::runtime(wording.message), detail),
          std::move(where)};
}

}  // namespace shard::image
