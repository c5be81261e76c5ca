// JSON of any size, record by record, with its numbers spelled as they were.
#pragma once

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <string>
#include <vector>

namespace shard::json {

inline constexpr std::size_t max_depth = 200;
inline constexpr std::size_t max_record_bytes = 64 << 20;

struct Property {
  std::string name;
  std::string text;  ///< A string's content, or any other value as compact JSON.
  bool is_string = true;

  [[nodiscard]] bool is_null() const { return !is_string && text == "null"; }
};

struct Record {
  std::string section;  ///< The key of the top object that it lies under, if any.
  /// An object's own. A list's are named `column1` and so on, and a lone value `label`.
  std::vector<Property> members;
};

enum class Shape : std::uint8_t {
  sequence,   ///< Values one after another, as in JSON Lines. Each is a record.
  container,  ///< One list or object. Each value in it is a record.
  sections,   ///< One object. Each value in one of its lists is a record; the rest is passed over.
};

/// Stops early once `visit` returns false. Throws FormatError, with the place.
void read_records(std::istream& text, Shape shape, const std::function<bool(Record&)>& visit);

/// Whether `start` holds a whole value, and something more after it.
bool is_sequence(std::string_view start);

/// `text` must be UTF-8.
void put_string(std::string& out, std::string_view text);
/// Appends `"name":value`, after a comma unless `out` ends in a brace.
void put_member(std::string& out, const Property& member);
std::string encode_object(const std::vector<Property>& members);

}  // namespace shard::json
