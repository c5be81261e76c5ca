#pragma once

#include <memory>

namespace shard {

/// Owns a C library's handle. What `release` returns is dropped.
template <class T, auto release>
using Owned = std::unique_ptr<T, std::integral_constant<decltype(release), release>>;

}  // namespace shard
