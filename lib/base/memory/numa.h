#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

namespace shard {

/// The numbers in one of the kernel's lists, such as `0-3,8`. Stops at what it cannot read.
std::vector<unsigned> parse_cpu_list(std::string_view list);

/// Zeroes untouched pages from a CPU of that NUMA node, which is where the kernel then puts them.
/// Unlike mbind(), that needs no privilege in a container. Does nothing, and returns false, if the
/// process may not run there.
bool place_on_node(std::span<std::byte> pages, unsigned node);

}  // namespace shard
