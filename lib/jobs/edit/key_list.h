#pragma once

#include <atomic>
#include <deque>
#include <unordered_map>

#include "base/threads/job.h"
#include "io/file.h"

namespace shard {

/// A user's list of keys and source paths, however it was saved.
class KeyList {
 public:
  /// With no file, it matches nothing. Throws Error for one that is empty, or too long.
  KeyList(Job& job, const Path& file);

  /// Whether a line means this key or path, which then counts as found. Thread-safe.
  bool matches(std::string_view name);
  /// The lines that nothing has matched, in their order.
  [[nodiscard]] std::vector<std::string> not_found() const;
  [[nodiscard]] std::size_t size() const { return lines_.size(); }

 private:
  struct Line {
    std::string text;
    std::atomic<bool> is_found = false;
  };

  void add(std::string_view text);

  std::deque<Line> lines_;
  std::unordered_multimap<std::string, Line*> by_spelling_;
};

}  // namespace shard
