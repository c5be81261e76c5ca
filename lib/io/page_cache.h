// Asks the kernel what its page cache holds of a file, and tells it how the file will be read.
#pragma once

#include "io/file.h"

namespace shard {

/// Returns nothing if the kernel does not say. Asking may start to read the page into the cache.
/// The file must not be open for direct I/O.
std::optional<bool> is_cached(const File& file, std::uint64_t offset);

/// Makes the kernel read twice as far ahead.
void expect_sequential_reads(const File& file);

}  // namespace shard
