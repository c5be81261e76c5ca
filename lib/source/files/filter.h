// Filter: matches paths against the patterns of --include and --exclude. Thread-safe.
#pragma once

#include <atomic>
#include <deque>
#include <string>
#include <vector>

namespace shard {

/// Case is ignored, and `*` may span folders. A pattern with a slash is matched against the whole
/// path below the source, and one without against each component. A folder matches with its
/// contents.
class Filter {
 public:
  Filter() = default;
  Filter(const std::vector<std::string>& include, const std::vector<std::string>& exclude);

  [[nodiscard]] bool excludes(std::string_view path) const { return any_matches(exclude_, path); }
  [[nodiscard]] bool includes(std::string_view path) const {
    return include_.empty() || any_matches(include_, path);
  }

  /// The patterns that nothing has matched so far.
  [[nodiscard]] std::vector<std::string> unused() const;

 private:
  struct Pattern {
    explicit Pattern(const std::string& as_typed);
    [[nodiscard]] bool matches(std::string path) const;

    std::string typed;
    bool is_for_names = false;
    std::vector<std::string> globs;
    mutable std::atomic<bool> used = false;
  };

  static bool any_matches(const std::deque<Pattern>& patterns, std::string_view path);

  std::deque<Pattern> include_;
  std::deque<Pattern> exclude_;
};

}  // namespace shard
