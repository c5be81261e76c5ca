// Fast paths for baseline JPEGs: validating without pixels, and decoding the DCT coefficients.
#pragma once

#include <array>
#include <functional>
#include <span>

#include "formats/jpeg/huffman.h"
#include "formats/jpeg/structure.h"

namespace shard::jpeg {

/// Whether libjpeg is certain to decode the file without an error or a warning. False only means
/// "ask libjpeg", and is the answer for everything but regular files with one baseline scan.
bool is_certainly_decodable(const Structure& structure);

/// Quantised coefficients, row by row.
using DctBlock = std::array<std::int16_t, block_coefficients>;

/// Passes all blocks to `take` in stream order, a few whole MCUs at a time. Succeeds exactly when
/// is_certainly_decodable() does. After a failure, discard the blocks received.
bool read_coefficients(const Structure& structure,
                       const std::function<void(std::span<const DctBlock>)>& take);

/// What a block's coefficients are to be multiplied by.
std::array<std::uint16_t, block_coefficients> quantisers_of(const ScanComponent& component);

}  // namespace shard::jpeg
