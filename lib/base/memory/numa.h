// NUMA placement: puts a buffer's pages on a chosen memory node.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

namespace shard {

/// Parses a kernel CPU list such as `0-3,8`, up to the first thing that it cannot read.
std::vector<unsigned> parse_cpu_list(std::string_view list);

/// Zeroes untouched pages from a CPU of `node`, so that the kernel allocates them there. Unlike
/// mbind(), this needs no privilege in a container. Returns false if the process may not run there.
bool place_on_node(std::span<std::byte> pages, unsigned node);

}  // namespace shard
