// Whether our JPEG validators, our coefficient decoder and libjpeg each accept a file.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

namespace shard::test {

/// Whether the Huffman walk accepts `file`, which need not be a JPEG.
bool walk_accepts(std::string_view file);
bool progressive_walk_accepts(std::string_view file);
bool decoder_accepts(std::string_view file);
/// Whether a part of an accepted file has the same coefficients with its seek points as without.
bool seek_points_are_harmless(std::string_view file);

using LumaSink = std::function<void(std::span<const std::uint8_t> row)>;

/// Whether libjpeg decodes it with no error and no warning. Shares no code with the product.
bool libjpeg_accepts(std::string_view file, unsigned reduction = 1, const LumaSink& take = {});

}  // namespace shard::test
