// Environment: a copy of the variables, which threads can read while the program sets others.
#pragma once

#include <unistd.h>

#include <map>
#include <string>

namespace shard {

class Environment {
 public:
  using Variables = std::map<std::string, std::string, std::less<>>;

  explicit Environment(Variables variables) : variables_(std::move(variables)) {}

  static Environment current() {
    Variables variables;
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
      const std::string_view text = *entry;
      variables.emplace(text.substr(0, text.find('=')), text.substr(text.find('=') + 1));
    }
    return Environment(std::move(variables));
  }

  /// The first of these variables that is not empty, or else `otherwise`.
  [[nodiscard]] std::string first_of(std::initializer_list<std::string_view> names,
                                     std::string otherwise = {}) const {
    for (const std::string_view name : names) {
      const auto found = variables_.find(name);
      if (found != variables_.end() && !found->second.empty()) return found->second;
    }
    return otherwise;
  }
  [[nodiscard]] std::string get(std::string_view name, std::string otherwise = {}) const {
    return first_of({name}, std::move(otherwise));
  }

 private:
  Variables variables_;
};

}  // namespace shard
