// Usable CPUs: how many this process may use, given its affinity and cgroup quotas.
#pragma once

#include <optional>
#include <string>

namespace shard {

/// oneTBB before 2022.3 ignores quotas, and would start a thread for every core of the host.
unsigned usable_cpus();

/// The tightest quota of the process's cgroups (v1 or v2) and their ancestors, rounded up to whole
/// CPUs. Tests pass a fake `root` that holds `proc` and `sys`.
std::optional<unsigned> cgroup_cpu_quota(const std::string& root = "");

}  // namespace shard
