// Decodes everyday JPEGs as far as their DCT coefficients.
#pragma once

#include <array>
#include <functional>
#include <span>

#include "formats/jpeg/huffman.h"

namespace shard::jpeg {

/// Quantised coefficients, row by row.
using Block = std::array<std::int16_t, block_coefficients>;

/// Hands over all blocks in the order of the data, a few whole MCUs at a time. Succeeds just where
/// is_certainly_decodable() does; after a failure, what was handed over is to be discarded.
bool read_coefficients(const Structure& structure,
                       const std::function<void(std::span<const Block>)>& take);

/// What a block's coefficients are to be multiplied by.
std::array<std::uint16_t, block_coefficients> quantisers_of(const ScanComponent& component);

}  // namespace shard::jpeg
