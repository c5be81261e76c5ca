// LayoutDescription: what --layout knows about one arrangement of files.
#pragma once

#include <shard/sources.h>

#include "source/files/entry.h"

namespace shard {

/// The members of PackOptions that concern a layout.
struct SourceOptions {
  std::vector<std::filesystem::path> sources;
  SourceLayout layout;
  Selection selection;
  TableOptions tables;
  std::filesystem::path classes_file;
  std::string split;
};

/// The patterns are those of --include.
struct LayoutDescription {
  const char* name = "";
  const char* example = "";  ///< Typical paths, for messages.
  std::vector<std::string> media{};
  std::vector<std::string> other_media{};  ///< They count only if no file matches `media`.
  std::vector<std::string> not_media{};    ///< Exceptions from `media`.
  std::vector<std::string> annotations{};  ///< Other files of the samples.
  std::vector<std::string> side_files{};   ///< Lists, class names and tables.
  std::vector<std::pair<std::string, std::string>> folders{};
  std::vector<std::pair<std::string, std::string>> suffixes{};
  bool drops_parents = false;  ///< The downloads have different folders on top.
};

/// `layout` must not be `none`.
const LayoutDescription& describe(NamedLayout layout);

/// Adds the options for tables that the named layout stands for, if there is one.
SourceOptions with_layout_options(SourceOptions options);
/// Adds the folders and suffixes of the named layout, after the user's own.
SourceLayout with_layout_pairing(SourceLayout layout);

/// Tells from the names of files whether they are in one of the layouts.
class LayoutRecognizer {
 public:
  void add(const Entry& file);
  [[nodiscard]] std::optional<Suggestion> suggestion() const;

 private:
  /// One bit for each kind of file that has been seen.
  unsigned clues_ = 0;
};

}  // namespace shard
