// PairingRules: gives the same base name to files that lie in parallel folders, or have suffixes.
#pragma once

#include <shard/sources.h>

#include <atomic>
#include <deque>
#include <string_view>

namespace shard {

/// Folders and suffixes are compared without regard to case. Thread-safe.
class PairingRules {
 public:
  struct PairedName {
    std::string path;        ///< Without the folder and the suffix.
    std::string_view field;  ///< From the suffix, or else the folder. It may be empty.
    bool fits_a_rule = false;
  };

  /// With `drops_parents`, the folders above a paired folder are left out too.
  PairingRules(const SourceLayout& layout, bool drops_parents);

  [[nodiscard]] bool empty() const { return folders_.empty() && suffixes_.empty(); }
  /// The innermost of the folders counts, and the longest of the suffixes.
  [[nodiscard]] PairedName apply(std::string_view path) const;
  /// The folders and suffixes that no path has had so far.
  [[nodiscard]] std::vector<std::string> unused() const;

 private:
  struct PairingRule {
    std::string text;  ///< In lower case.
    std::string field;
    mutable std::atomic<bool> is_used = false;

    void mark(PairedName& name) const;
  };
  using Rules = std::deque<PairingRule>;

  void remove_folder(PairedName& name) const;
  void remove_suffix(PairedName& name) const;

  Rules folders_;
  Rules suffixes_;
  bool drops_parents_;
};

}  // namespace shard
