// libjpeg decodes most damage to the end, with at most a warning, and gives the same warnings for
// harmless quirks. These functions tell the two apart by what is in the file.
#pragma once

#include "formats/jpeg/structure.h"
#include "media/image/decoder.h"
#include "media/image/jpeg/libjpeg.h"

namespace shard::image {

struct JpegEvidence {
  std::string_view file;
  const jpeg::Structure& structure;
  JpegWarnings warnings{};
};

/// For a file that decoded to its end: throws BadImage if pixels are lost all the same, and
/// otherwise notes its quirks.
void judge_decoded(const JpegEvidence& evidence, ImageInfo& info);

/// The offset of a run of zeros that is no picture data, and so is either padding or a loss.
std::optional<std::size_t> find_hole(const JpegEvidence& evidence);

/// For a file on which libjpeg gave up with `failure`: the likeliest cause.
BadImage explain_failure(const JpegEvidence& evidence, const BadImage& failure);

}  // namespace shard::image
