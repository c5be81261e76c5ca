// Expands the brace patterns and globs with which users name shards.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace shard {

/// Expands a shard list as webdataset does: `a-{008..010}.tar`, `{x,y}`, and `::` between patterns.
/// Throws Error past a million names.
std::vector<std::string> expand_braces(std::string_view pattern);

/// The paths that match a shell glob, sorted by bytes.
std::vector<std::string> expand_glob(const std::string& pattern);

struct InputPath {
  std::filesystem::path path;
  bool is_named = true;  ///< False if a glob matched it.
};

/// Expands the braces and globs of inputs that are not the name of a file. Throws Error for a URL.
std::vector<InputPath> expand_inputs(const std::vector<std::string>& inputs);

}  // namespace shard
