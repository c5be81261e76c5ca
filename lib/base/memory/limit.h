// The memory that a container or a batch scheduler allows this process.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace shard {

/// The tightest limit in bytes of the process's cgroups and their ancestors, if any has one. Tests
/// pass a fake `root` that holds `proc` and `sys`.
std::optional<std::uint64_t> memory_limit(const std::string& root = "");

}  // namespace shard
