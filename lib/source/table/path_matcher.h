// PathMatcher: finds the sample that a table's cell names.
// A cell may hold a path, a name or a stem, with more or fewer folders than the source has.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "dataset/split_names.h"
#include "source/files/file_names.h"

namespace shard::table {

/// In NFC, with forward slashes, and without `./`, doubled slashes and spaces at its ends.
std::string normalize_cell(std::string_view cell);

/// A hash of the lower-case name without folders and extensions. It is equal for a sample's file
/// and for any cell that could name the file, so a sort brings them together.
std::uint64_t match_key(std::string_view path);

/// What decides how one table's cells are matched.
struct PathContext {
  std::string folder;  ///< The table's folder in the source, with a final slash, or empty.
  bool is_relative_to_table = false;
  SplitKind split = SplitKind::none;   ///< The split that the table's name or folder mentions.
  std::set<std::string> source_paths;  ///< Absolute, lower case, without an archive's extension.
  SplitKind source_split = SplitKind::none;  ///< The split that the sources' folders mention.
  std::string common_folder;  ///< The prefix of all cells, with a final slash, or empty.
};

/// Holds the names of the samples that share a match_key().
class PathMatcher {
 public:
  /// From the most reliable to the least.
  enum class MatchRule : std::uint8_t {
    from_table,
    from_source,
    through_source,
    without_common_folder,
    by_ending
  };

  struct Match {
    std::size_t sample = 0;
    MatchRule rule = MatchRule::from_source;
    bool case_differs = false;
    std::optional<std::size_t> rival;  ///< Another sample that matches just as well.
    /// The cell has the whole name, in the same case apart from its extension.
    bool is_exact = true;

    [[nodiscard]] auto rank() const { return std::pair(rule, case_differs); }
  };

  void clear() { names_.clear(); }
  /// Adds a sample's stem or file name, in NFC. The view must last until clear().
  void add(std::string_view name, std::size_t sample) { names_.push_back({name, sample}); }
  /// Call it between the last add() and the first find().
  void sort();

  [[nodiscard]] std::optional<Match> find(std::string_view cell,
                                          const PathContext& path_context) const;

 private:
  struct SampleName {
    std::string_view text;
    std::size_t sample;
  };

  [[nodiscard]] std::optional<Match> find_path(std::string_view cell,
                                               const PathContext& path_context) const;
  [[nodiscard]] std::optional<Match> look_up(std::string_view text, MatchRule rule,
                                             SplitKind split = SplitKind::none) const;

  std::vector<SampleName> names_;
};

}  // namespace shard::table
