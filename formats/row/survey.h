// Survey: learns from all rows what each column holds, so that it is the same field in every row.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "formats/row/row.h"

namespace shard::row {

/// What a column's values have shown.
struct ColumnFacts {
  enum Flag : std::uint16_t {
    empty_list = 1,
    list = 2,
    nested_list = 4,  ///< A step of a sequence has several values.
    binary = 8,       ///< Bytes that are not UTF-8.
    image = 16,       ///< With a signature too long to begin a text by chance.
    no_image = 32,
    keyed = 64,       ///< In a row with a key, which we or WebDataset's tools wrote.
    odd_path = 128,   ///< A file whose path is missing, or does not end as its content suggests.
    negative = 256,   ///< An integer below 0.
    path = 512,       ///< A file whose path has an extension.
    fraction = 1024,  ///< A number in a table of text that is_float().
    untyped = 2048,   ///< From CSV, in which a text may look like a number.
  };

  unsigned flags = 0;
  unsigned kinds = 0;  ///< A bit for each Kind.
  /// The paths' extension for each that the content suggests.
  std::map<std::string, std::string, std::less<>> extensions;

  /// The start of its field's name, and whether it may become a bare `jpg`, `cls` or `txt`.
  std::string stem;
  bool may_be_bare = true;
};

/// Rows must have passed take_own_columns(). The result does not depend on their order. Threads may
/// share a Survey once nothing is added.
class Survey {
 public:
  static constexpr std::size_t max_columns = 100'000;

  /// Both throw UnsupportedRow past `max_columns`. `is_untyped` is as for assign_text_cells().
  void add(const Row& row, bool is_untyped = false);
  void merge(const Survey& other);

  /// Whether more rows of the same schema could change a field.
  [[nodiscard]] bool needs_more_rows() const;

  /// Turns the cells into fields, sorted by name, each with its `column`. A null leaves none, and a
  /// list of files several. Throws UnsupportedRow if two would have one name.
  void name_fields(Row& row) const;

  /// The columns that got a number since another has their field, with that field.
  [[nodiscard]] std::map<std::string, std::string> renamed_columns() const;
  /// The columns whose type differs between rows, with the field that they all become.
  [[nodiscard]] std::map<std::string, std::string> mixed_columns() const;
  /// The columns that we did not write, with their fields. `*` stands for an image's extension.
  [[nodiscard]] std::map<std::string, std::string> foreign_columns() const;
  [[nodiscard]] std::set<std::string> columns_with_negative_integers() const;
  /// The columns of files that come with a path, of which only the extension is used.
  [[nodiscard]] std::vector<std::string> columns_with_paths() const;

 private:
  ColumnFacts& facts_for(const std::string& column);
  bool note_rivals(const Row& row);
  void settle_rivals();

  std::map<std::string, ColumnFacts> columns_;
  /// Columns that might become one field and have met in a row, by the role that they share.
  std::map<std::string, std::set<std::string>> rivals_;
  std::vector<std::string> last_names_;  ///< Of the latest row's columns.
};

}  // namespace shard::row
