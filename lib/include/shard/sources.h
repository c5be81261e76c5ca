// Options that say how loose files, archives and tables become samples.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace shard {

/// What two images with one stem, such as `a.jpg` and `a.png`, are.
enum class SameStem : std::uint8_t { refuse, pair, separate };

/// More samples may not be skipped than the larger of these two allows.
struct SkipLimit {
  std::uint64_t samples = 100;
  double percent = 1;
};

/// Which files and samples are taken. What is not, is listed.
struct Selection {
  std::vector<std::string> include;  ///< Globs. With none, all files.
  std::vector<std::string> exclude;
  std::filesystem::path files_from;  ///< A list in place of a walk; `-` is standard input.
  std::vector<std::string> require;  ///< Fields that a sample must have.
  bool dedup = false;                ///< Keep one of the samples that have the same content.
};

/// What becomes of a sample that several rows name. Rows that are alike count as one unless `all`.
enum class RepeatedRows : std::uint8_t { skip, first, all };

struct TableOptions {
  /// CSV, TSV, JSON, JSON Lines or lists. With none, Hugging Face's metadata files are used.
  std::vector<std::filesystem::path> files;
  std::vector<std::filesystem::path> coco_files;
  std::string path_column;  ///< A name or a number. By default it is found.
  /// Columns with their fields. The column `*` is all the others, and the field `-` is none.
  std::vector<std::pair<std::string, std::string>> columns;
  RepeatedRows repeated_rows = RepeatedRows::skip;
  std::optional<char> separator;  ///< By default it is found. A space is for a list.
  bool quotes = true;             ///< Whether quotes may enclose cells, or are text.
  std::string encoding;           ///< As iconv names it, for text with no byte-order mark.
};

/// What becomes of archives within a source. `ask` keeps them, unless they are most of its bytes.
enum class Nested : std::uint8_t { ask, open, keep };

struct ArchiveOptions {
  Nested nested = Nested::ask;
  unsigned strip = 0;  ///< Folders to take off the paths in sources that are archives.
  std::uint64_t max_expansion = 100;  ///< Past 1 GiB, how many times their size they may unpack to.
};

/// What the sources' layout seems to want.
struct Suggestion {
  std::string options;  ///< As they would be typed.
  std::string reason;
};

}  // namespace shard
