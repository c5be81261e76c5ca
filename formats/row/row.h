// Row: a sample as typed columns, and the mapping between columns and fields.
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

/// The integer, if `text` is its canonical spelling, so that storing it in binary loses nothing.
std::optional<std::int64_t> exact_integer(std::string_view text);

/// A number as JSON, with NaN and Infinity spelled as Python reads them.
std::string float_text(double value, bool is_single);

struct Cell {
  std::string name;  ///< The column's, and after name_fields(), the field's.
  Kind kind = Kind::bytes;
  std::string_view stored;             ///< Within the record.
  std::optional<std::string> decoded;  ///< The field's bytes, if they differ from `stored`.

  [[nodiscard]] std::string_view content() const { return decoded ? *decoded : stored; }
};

struct Row {
  std::optional<std::string_view> key;
  std::vector<Cell> cells;
};

/// Moves the key out of the cells, renames the others to fields, and sorts them. `are_fields` says
/// that the names are fields already. Throws FormatError for no cells, or two with one name.
void name_fields(Row& row, bool are_fields = false);

/// The field for a column. In `keyed` rows, which we or WebDataset's tools wrote, bytes keep their
/// name even if they are an image.
std::string field_for(std::string_view column, Kind kind, std::string_view content, bool keyed);

}  // namespace shard::row
