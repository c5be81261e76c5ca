// The control groups that limit this process.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace shard {

/// The folders of the process's cgroups (v1 or v2) for `controller`, and of their ancestors. Some
/// may not exist. Tests pass a fake `root` that holds `proc` and `sys`.
std::vector<std::string> cgroup_folders(std::string_view controller, const std::string& root);

}  // namespace shard
