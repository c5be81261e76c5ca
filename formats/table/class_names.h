// Class lists: parses the names and numbers of classes from lines, JSON or YAML.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace shard {

struct ClassEntry {
  std::string name;
  std::optional<std::uint64_t> id{};  ///< A list gives one to all of its classes, or to none.
  std::string line{};                 ///< The whole line, if `name` is only a part of it.
};

}  // namespace shard
