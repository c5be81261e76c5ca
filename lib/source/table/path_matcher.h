// Which sample a table's cell names. A cell may hold a path, a name or a stem, with more folders
// before it than the source has, or fewer.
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
std::string tidy_cell(std::string_view cell);

/// The same for a sample's file and for any cell that could name it, so that a sort brings them
/// together. It is a hash of the name without its folders and extensions, in lower case.
std::uint64_t match_key(std::string_view path);

/// What decides how one table's cells are read.
struct PathContext {
  std::string folder;  ///< The table's own within the source, with a final slash; or empty.
  bool is_only_from_there = false;
  SplitKind split = SplitKind::none;  ///< That its name or its folder speaks of.
  std::set<std::string>
      source_paths;  ///< Absolute, in lower case, and without an archive's ending.
  SplitKind source_split = SplitKind::none;  ///< That the sources' last folders speak of.
  std::string common_folder;  ///< What all its cells begin with, with a final slash; or empty.
};

/// The names of the samples that share a match_key().
class Matcher {
 public:
  /// From the surest way to the least.
  enum class Way : std::uint8_t {
    from_table,
    from_source,
    through_source,
    without_common_folder,
    by_ending
  };

  struct Match {
    std::size_t sample = 0;
    Way way = Way::from_source;
    bool case_differs = false;
    std::optional<std::size_t> rival;  ///< Another sample that it names just as well.

    [[nodiscard]] auto rank() const { return std::pair(way, case_differs); }
  };

  void clear() { names_.clear(); }
  /// A sample's stem or one of its files, in NFC. The view must last until clear().
  void add(std::string_view name, std::size_t sample) { names_.push_back({name, sample}); }
  /// Between the last add() and the first find().
  void sort();

  [[nodiscard]] std::optional<Match> find(std::string_view cell,
                                          const PathContext& path_context) const;

 private:
  struct Name {
    std::string_view text;
    std::size_t sample;
  };

  [[nodiscard]] std::optional<Match> look_up(std::string_view text, Way way,
                                             SplitKind split = SplitKind::none) const;

  std::vector<Name> names_;
};

}  // namespace shard::table
