// Owned: a unique_ptr for a C library's handle, which calls `release` and ignores its result.
#pragma once

#include <memory>

namespace shard {

template <class T, auto release>
using Owned = std::unique_ptr<T, std::integral_constant<decltype(release), release>>;

}  // namespace shard
