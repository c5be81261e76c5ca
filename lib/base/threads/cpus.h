#pragma once

#include <optional>
#include <string>

namespace shard {

/// The CPUs this process may really use: the least of its affinity mask and its cgroup quotas.
/// oneTBB before 2022.3 ignores quotas, and would start a thread for every core of the host.
unsigned usable_cpus();

/// The tightest quota, rounded up to whole CPUs, of the process's cgroups (v1 or v2) and their
/// ancestors. `root` stands for `/`, under which `proc` and `sys` are looked up.
std::optional<unsigned> cgroup_cpu_quota(const std::string& root = "");

}  // namespace shard
