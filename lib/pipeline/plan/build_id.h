#pragma once

#include <string_view>

namespace shard {

/// A hash of the library's sources and its compiler, which cmake/build_id.cmake works out.
std::string_view build_id();

}  // namespace shard
