#pragma once

#include <tuple>

namespace shard {

/// Specialised for each struct that core/record.h is to record: `static auto of(auto& value)` ties
/// its members. A structured binding there makes the compiler notice a member that is added later.
template <class T>
struct Members;

}  // namespace shard
