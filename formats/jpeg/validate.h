#pragma once

#include "formats/jpeg/structure.h"

namespace shard::jpeg {

/// Whether libjpeg is certain to decode the file without an error or a warning, found by walking
/// over its Huffman codes without computing a pixel. False means only "ask libjpeg": it is the
/// answer for all but regular files of one baseline scan.
bool is_certainly_decodable(const Structure& structure);

}  // namespace shard::jpeg
