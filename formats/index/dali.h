#pragma once

#include <functional>
#include <string_view>

#include "formats/index/index.h"

namespace shard {

/// The same shard in the text form (v1.2) that DALI's webdataset reader takes as `index_paths`.
/// That form has no quoting, so keys and fields must be free of white space. It comes in pieces.
void encode_dali_index(const Index& index, const std::function<void(std::string_view)>& take);

}  // namespace shard
