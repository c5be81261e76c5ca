// encode_raw_image(): turns the raw pixels of MDS's encoding `pil` into an image file.
#pragma once

#include <string>
#include <string_view>

namespace shard::mds {

/// A PNG, or for the modes that PNG lacks, a TIFF. Every value stays as it is. Throws FormatError,
/// or UnsupportedRow for a mode that neither can hold.
std::string encode_raw_image(std::string_view value);

}  // namespace shard::mds
