// deflate_runs(): compresses the filtered rows of a mask, which are mostly runs of zeros.
// For a VOC-like mask of 256 by 341 pixels it takes 45 us. zlib 1.2.13 takes 140 us with Z_RLE, and
// 710 us by default. Resizing the photograph takes 1,600 us.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace shard::png {

/// Returns a zlib stream that codes only runs of one byte, with the fixed Huffman codes. Returns
/// nothing if that would take more than `max_bytes`. Unlike ISA-L's, the result is the same on
/// every CPU.
std::optional<std::string> deflate_runs(std::string_view data, std::size_t max_bytes);

}  // namespace shard::png
