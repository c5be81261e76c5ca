// Class lists: parses the names and numbers of classes from lines, JSON or YAML.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace shard {

/// The most numbers that a list with ids may leave out.
inline constexpr std::uint64_t max_unused_classes = 100'000;

struct ClassEntry {
  std::string name;
  std::optional<std::uint64_t> id{};  ///< A list gives one to all of its classes, or to none.
  std::string line{};                 ///< The whole line, if `name` is only a part of it.
  std::string code{};                 ///< Another name from a table's row, such as `/m/09x0r`.
};

struct ParsedClasses {
  std::vector<ClassEntry> entries;  ///< In the file's order. Their ids differ.
  std::vector<std::string> notes;   ///< Messages about text that was not read as a name.
  std::vector<std::string> doubts;  ///< Warnings about doubtful text that was read as a name.
};

/// `lines` are trimmed and not empty. With `is_table`, a first line such as `name` is a header.
ParsedClasses parse_class_lines(std::vector<std::string> lines, bool is_table);
/// Both throw FormatError.
ParsedClasses parse_class_json(std::string_view text);
ParsedClasses parse_class_yaml(const std::string& text);
/// The folders or lists under the keys `train`, `val` and `test` of YOLO's data.yaml, each after
/// its split. Throws FormatError.
std::vector<std::pair<std::string, std::string>> parse_yolo_splits(const std::string& text);

/// The name of each number from 0. A number that no entry has is named as in `(unused 0)`.
std::vector<std::string> names_by_number(std::span<const ClassEntry> entries);
/// Whether `name` is what names_by_number() gives to `number` if no entry has it.
bool is_unused_class(std::string_view name, std::uint64_t number);

}  // namespace shard
