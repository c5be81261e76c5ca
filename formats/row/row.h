// Where typed columns meet fields, which are bytes whose extension tells how to read them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace shard::row {

/// The column in which we keep a sample's key.
inline constexpr std::string_view key_column = "__key__";

/// A record is held in memory whole. Protocol Buffers allow no more.
inline constexpr std::uint64_t max_record_bytes = (std::uint64_t{1} << 31) - 1;

enum class Kind : std::uint8_t { bytes, integer, text, json, array, pickle };

/// The type that a field's extension stands for.
Kind kind_of(std::string_view field);

/// A field as a column of a shard that is being written.
struct Column {
  std::string field;
  Kind kind = Kind::bytes;
};

/// `raw` fields are bytes, whatever their names.
std::vector<Column> columns_for(std::span<const std::string> fields,
                                std::span<const std::string> raw);

/// The number, if `text` is just how it is written: then the text can be had back.
std::optional<std::int64_t> exact_integer(std::string_view text);

/// As JSON has it, but for NaN and Infinity, which are spelled as Python reads them.
std::string float_text(double value, bool is_single);

struct Cell {
  std::string name;  ///< The column's, and after name_fields(), the field's.
  Kind kind = Kind::bytes;
  std::string_view stored;          ///< Within the record.
  std::optional<std::string> made;  ///< The field's bytes, where they are not those.

  [[nodiscard]] std::string_view content() const { return made ? *made : stored; }
};

struct Row {
  std::optional<std::string_view> key;
  std::vector<Cell> cells;
};

/// Takes the key out of the cells, gives the others their fields' names, and sorts them. Throws
/// FormatError if there are none, or two would have one name. With `are_fields` they have them.
void name_fields(Row& row, bool are_fields = false);

/// The field for a column. In `keyed` rows, which we or WebDataset's tools wrote, bytes keep their
/// name even if they are an image.
std::string field_for(std::string_view column, Kind kind, std::string_view content, bool keyed);

}  // namespace shard::row
