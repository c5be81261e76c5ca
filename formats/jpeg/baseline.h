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

/// A rectangle of MCUs.
struct McuArea {
  std::uint32_t left = 0;
  std::uint32_t top = 0;
  std::uint32_t columns = 0;
  std::uint32_t rows = 0;
};

enum class Coefficients : std::uint8_t { none, dc, all };

/// A block's position among its component's blocks in an McuArea, and its DC coefficient.
struct BlockHead {
  std::uint16_t column;
  std::uint16_t row;
  std::int16_t dc;
};

/// Takes some blocks of one component. `blocks` is empty unless all coefficients were wanted.
using BlockSink = std::function<void(std::size_t component, std::span<const BlockHead> heads,
                                     std::span<const DctBlock> blocks)>;

/// Passes the `wanted` coefficients of each component in `area` to `take`, in no particular order.
/// If the area is the whole image, succeeds exactly when is_certainly_decodable() does. Otherwise
/// it may miss damage outside the area's rows. After a failure, discard the blocks received.
/// `seek_points`, from record_seek_points() on the same file, only save time.
bool read_coefficients(const Structure& structure, const McuArea& area,
                       const std::array<Coefficients, 3>& wanted, const BlockSink& take,
                       std::string_view seek_points = {});

/// What a block's coefficients are to be multiplied by.
std::array<std::uint16_t, block_coefficients> quantisers_of(const ScanComponent& component);

}  // namespace shard::jpeg
