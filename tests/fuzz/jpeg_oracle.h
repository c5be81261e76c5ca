#pragma once

#include <string_view>

namespace shard::test {

/// Whether the Huffman walk accepts `file`, which need not be a JPEG.
bool walk_accepts(std::string_view file);

/// Whether libjpeg decodes it with no error and no warning. Shares no code with the product.
bool libjpeg_accepts(std::string_view file);

}  // namespace shard::test
