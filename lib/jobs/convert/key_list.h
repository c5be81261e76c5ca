// KeyList: the user's list of keys and source paths, for convert and remove.
#pragma once

#include <atomic>
#include <deque>
#include <unordered_map>

#include "base/finding_log.h"
#include "base/threads/job.h"
#include "io/file.h"

namespace shard {

class KeyList {
 public:
  /// Without a file, the list matches nothing. Throws Error for a file that is empty or too long.
  KeyList(Job& job, const Path& file);

  /// The Error for a list of which no line has matched.
  [[nodiscard]] Error nothing_matches(const Path& dataset) const;
  /// Warns of each line that nothing has matched.
  void report_not_found(FindingLog& findings) const;

  /// Whether some line could name one sample as it stands, and another once it is tidied.
  [[nodiscard]] bool has_ambiguous_lines() const { return !ambiguous_.empty(); }
  /// Makes a line that is exactly this name match nothing else. Call it with every name of the
  /// dataset before matches(). Thread-safe.
  void claim(std::string_view name);
  /// Whether a line names this key or path. That line then counts as found. Thread-safe.
  bool matches(std::string_view name);
  /// The lines that nothing has matched, in their order.
  [[nodiscard]] std::vector<std::string> not_found() const;
  [[nodiscard]] std::size_t size() const { return lines_.size(); }

 private:
  struct KeyLine {
    std::string text;
    std::atomic<bool> is_found = false;
    std::atomic<bool> is_claimed = false;
  };

  void add(std::string_view text);

  Path file_;
  std::deque<KeyLine> lines_;
  std::unordered_multimap<std::string, KeyLine*> by_spelling_;
  std::unordered_multimap<std::string_view, KeyLine*> ambiguous_;  ///< By their text.
};

}  // namespace shard
