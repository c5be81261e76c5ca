#pragma once

#include <shard/pack.h>

#include <map>

#include "source/samples/grouper.h"

namespace shard {

/// Watches samples go by in order of name, and tells which options their layout seems to want. Its
/// memory is bounded.
class LayoutAdvisor {
 public:
  /// The arguments must outlive it.
  LayoutAdvisor(const PackOptions& options, const Sources& sources)
      : options_(options), sources_(sources) {}

  void add(const Group& group);

  /// With `has_tables`, labels are taken to come from those.
  [[nodiscard]] std::vector<Suggestion> suggest(bool has_tables) const;
  /// Those of them without which files stay apart that belong together.
  [[nodiscard]] std::vector<Suggestion> suggest_pairings() const;

 private:
  struct Folder {
    std::uint64_t samples = 0;
    std::uint64_t with_image = 0;
    std::map<std::string, Folder, std::less<>> below{};  ///< The first few.
  };

  void note_suffix(const Group& group);
  void note_lone_file(const GroupedFile& file);
  [[nodiscard]] std::optional<Suggestion> suggest_trees(const Folder& folder,
                                                        const std::string& path) const;
  void suggest_tables(std::vector<Suggestion>& suggestions) const;

  const PackOptions& options_;
  const Sources& sources_;
  Folder top_;
  bool has_label_files_ = false;
  std::map<std::string, std::uint64_t> compounds_;  ///< Such as `seg.png`, with their counts.
  std::vector<Entry> lone_files_;                   ///< Near the top, and perhaps tables.
};

}  // namespace shard
