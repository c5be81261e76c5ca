// Fast validation of baseline JPEGs, which computes no pixels.
#pragma once

#include "formats/jpeg/structure.h"

namespace shard::jpeg {

/// Whether libjpeg is certain to decode the file without an error or a warning. False only means
/// "ask libjpeg", and is the answer for everything but regular files with one baseline scan.
bool is_certainly_decodable(const Structure& structure);

}  // namespace shard::jpeg
