// The CPUs that this process may use, and their NUMA nodes.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace shard {

/// oneTBB before 2022.3 ignores quotas, and would start a thread for every core of the host.
unsigned usable_cpus();

/// The tightest quota of the process's cgroups (v1 or v2) and their ancestors, rounded up to whole
/// CPUs. Tests pass a fake `root` that holds `proc` and `sys`.
std::optional<unsigned> cgroup_cpu_quota(const std::string& root = "");

/// Parses a kernel CPU list such as `0-3,8`, up to the first thing that it cannot read.
std::vector<unsigned> parse_cpu_list(std::string_view list);

/// Zeroes untouched pages from a CPU of `node`, so that the kernel allocates them there. Unlike
/// mbind(), this needs no privilege in a container. Returns false if the process may not run there.
bool place_on_node(std::span<std::byte> pages, unsigned node);

}  // namespace shard
