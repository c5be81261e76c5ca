// Deflate64, zip's method 9, which Windows Explorer uses for large files. Neither zlib nor
// libarchive 3.6 decodes it.
#pragma once

#include <functional>

#include "formats/common/bytes.h"

namespace shard {

/// Decodes one stream. `read` returns the next input, which must stay valid until it is called
/// again, and nothing at the end. Throws FormatError, perhaps after wrong bytes were written.
void inflate64(const std::function<Bytes()>& read, const std::function<void(Bytes)>& write);

}  // namespace shard
