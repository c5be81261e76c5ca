// LayoutAdvisor: suggests the options that the sources' folder layout seems to need.
#pragma once

#include <map>

#include "source/samples/grouper.h"

namespace shard {

/// Sees the samples in order of name. Its memory is bounded.
class LayoutAdvisor {
 public:
  /// The options that the user has given already.
  struct Options {
    bool labels_from_dirs = false;
    bool splits_from_dirs = false;
    bool has_tables = false;  ///< Labels are then assumed to come from the tables.
    unsigned strip = 0;
  };

  /// `sources` must outlive the advisor.
  explicit LayoutAdvisor(const Sources& sources) : sources_(sources) {}

  void add(const FileGroup& group);

  [[nodiscard]] std::vector<Suggestion> suggest(const Options& given) const;
  /// Only the suggestions without which related files become separate samples.
  [[nodiscard]] std::vector<Suggestion> suggest_pairings() const;

 private:
  struct FolderStats {
    std::uint64_t samples = 0;
    std::uint64_t with_media = 0;
    std::map<std::string, FolderStats, std::less<>> below{};  ///< Only the first few subfolders.
  };

  void note_suffix(const FileGroup& group);
  void note_lone_file(const GroupedFile& file);
  [[nodiscard]] std::optional<Suggestion> suggest_trees(const FolderStats& folder,
                                                        const std::string& path) const;
  void suggest_tables(std::vector<Suggestion>& suggestions) const;

  const Sources& sources_;
  FolderStats top_;
  bool has_label_files_ = false;
  std::map<std::string, std::uint64_t> compounds_;  ///< Such as `seg.png`, with their counts.
  std::vector<Entry> lone_files_;                   ///< Files near the top that may be tables.
};

}  // namespace shard
