// is_cached(): tells whether a part of a file can be read without waiting for its storage.
#pragma once

#include "io/file.h"

namespace shard {

/// Returns nothing if the kernel does not say. Asking may start to read the page into the cache.
/// The file must not be open for direct I/O.
std::optional<bool> is_cached(const File& file, std::uint64_t offset);

}  // namespace shard
