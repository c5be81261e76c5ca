// Options that say how loose files, archives and tables become samples.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace shard {

/// How to treat two images with the same stem, such as `a.jpg` and `a.png`.
enum class SameStem : std::uint8_t { refuse, pair, separate };

/// How class names get their numbers. `bytes` puts `10` before `2`, as torchvision does; `natural`
/// compares runs of digits as numbers.
enum class ClassOrder : std::uint8_t { bytes, natural };

/// The most samples that a job may skip. The larger of the two limits applies.
struct SkipLimit {
  std::uint64_t samples = 100;
  double percent = 1;
};

/// Which files and samples to take. Those left out are listed.
struct Selection {
  std::vector<std::string> include;  ///< Globs. With none, all files.
  std::vector<std::string> exclude;
  std::filesystem::path files_from;  ///< Paths to take instead of a walk; `-` is standard input.
  std::vector<std::string> require;  ///< Fields that a sample must have.
  bool dedup = false;                ///< Keep one of the samples that have the same content.
};

/// How to treat a sample that several rows name. Identical rows count as one, except with `all`.
enum class RepeatedRows : std::uint8_t { skip, first, all };

struct TableOptions {
  /// CSV, TSV, JSON, JSON Lines or lists. With none, Hugging Face's metadata files are used.
  std::vector<std::filesystem::path> files;
  std::vector<std::filesystem::path> coco_files;
  std::string path_column;  ///< A name or a number. By default it is detected.
  /// Pairs of column and field. The column `*` means all others, and the field `-` drops a column.
  std::vector<std::pair<std::string, std::string>> columns;
  RepeatedRows repeated_rows = RepeatedRows::skip;
  std::optional<char> separator;  ///< By default it is detected. A space means a list.
  bool quotes = true;             ///< Whether quotes may enclose cells, or are text.
  std::string encoding;           ///< As iconv names it, for text with no byte-order mark.
};

/// How to treat archives within a source. `ask` keeps them, unless they are most of its bytes.
enum class Nested : std::uint8_t { ask, open, keep };

struct ArchiveOptions {
  Nested nested = Nested::ask;
  unsigned strip = 0;  ///< Leading folders to remove from the paths in a source archive.
  std::uint64_t max_expansion = 100;  ///< Limit on unpacked over packed size, beyond 1 GiB.
  std::string
      zip_encoding;  ///< As iconv names it, for names in a zip that are not marked as UTF-8.
};

/// Public datasets, and others like them, whose arrangement of files is known by name.
enum class NamedLayout : std::uint8_t { none, yolo, voc, coco, cityscapes, librispeech };

/// How files that lie in different folders, or have different names, come together.
struct SourceLayout {
  /// Fills in the options here and elsewhere that such a dataset needs, unless they are given.
  NamedLayout name = NamedLayout::none;
  /// Pairs of a folder's name and a field's. That folder is left out of the base names of the files
  /// in it, and they get the field. An empty field leaves each file its extension alone.
  std::vector<std::pair<std::string, std::string>> folders;
  /// The same for endings of base names, such as `_mask`.
  std::vector<std::pair<std::string, std::string>> suffixes;
  /// Pairs of a split, and a file that lists its samples. Other samples are left out.
  std::vector<std::pair<std::string, std::filesystem::path>> split_lists;
  /// Globs for tables within the sources, each of which describes the files in its own folder.
  std::vector<std::string> folder_tables;
};

/// Options that seem to suit the layout of the sources.
struct Suggestion {
  std::string options;  ///< As they would be typed.
  std::string reason;
};

}  // namespace shard
