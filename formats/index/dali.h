#pragma once

#include <functional>
#include <string_view>

#include "formats/index/index.h"
#include "formats/shard/format_traits.h"

namespace shard {

/// The same shard in the text that DALI's reader of tars, or of our TFRecord files, takes as its
/// index. It comes in pieces.
void encode_dali_index(const Index& index, Format format,
                       const std::function<void(std::string_view)>& take);

}  // namespace shard
