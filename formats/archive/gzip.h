// libarchive 3.6 does not compare gzip's checksum, so it would pass damaged bytes on in silence.
#pragma once

#include <functional>

#include "formats/common/bytes.h"

namespace shard::gzip {

constexpr bool has_magic(std::string_view start) { return start.starts_with("\x1f\x8b"); }

/// Decompresses any number of members, one after another. `next` gives the input piece by piece,
/// each below 4 GiB, and then nothing. Throws FormatError, perhaps after damaged bytes were taken.
void inflate(const std::function<Bytes()>& next, const std::function<void(Bytes)>& take);

}  // namespace shard::gzip
