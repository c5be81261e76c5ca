#pragma once

#include <string>

#include "formats/index/index.h"

namespace shard {

/// The same shard in the text form (v1.2) that DALI's webdataset reader takes as `index_paths`.
/// That form has no quoting, so keys and fields must be free of white space.
std::string encode_dali_index(const Index& index);

}  // namespace shard
