// Divides a Loader's memory among shuffle windows, prefetched batches and decoding.
#pragma once

#include <cstddef>
#include <cstdint>

#include "loader/loader_core.h"

namespace shard::loading {

/// What a Loader holds, apart from the images that are being decoded and those of full size.
std::uint64_t held_bytes(const DatasetList& datasets, const LoaderCoreOptions& options);

/// The most batches, up to `options.prefetch`, that fit. The windows decide the order of samples,
/// and so never shrink: if they do not fit, it throws an Error that gives the size needed.
std::size_t affordable_prefetch(const DatasetList& datasets, const LoaderCoreOptions& options);

/// What is left for the images that are being decoded.
std::uint64_t pixel_memory_bytes(const DatasetList& datasets, const LoaderCoreOptions& options);

}  // namespace shard::loading
