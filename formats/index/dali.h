// DALI's index of a tar or TFRecord shard: the text file that its readers seek by.
#pragma once

#include "formats/index/index.h"
#include "formats/shard/format_traits.h"

namespace shard {

/// Passes the text to `take` in pieces.
void encode_dali_index(const Index& index, ShardType type,
                       const std::function<void(std::string_view)>& take);

}  // namespace shard
