// Flattens the rows of a Label Studio export into columns, and turns its URLs back into paths.
#include <algorithm>
#include <charconv>

#include "formats/common/text.h"
#include "formats/json/tree.h"
#include "formats/labels/annotations.h"

namespace shard::labels {
namespace {

using json::find_property;
using json::JsonTree;
using json::member;
using json::Property;

bool is_task(const std::vector<Property>& row) {
  const Property* data = find_property(row, "data");
  const Property* annotations = find_property(row, "annotations");
  return data != nullptr && annotations != nullptr && !data->is_string &&
         data->text.starts_with('{') && annotations->text.starts_with('[');
}

std::string percent_decoded(std::string_view text) {
  std::string out;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    const char* digits = &text[i] + 1;
    const bool is_escape = text[i] == '%' && i + 2 < text.size() &&
                           std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    out += is_escape ? static_cast<char>(byte) : text[i];
    if (is_escape) i += 2;
  }
  return is_utf8(out) ? out : std::string(text);
}

std::optional<std::string> path_in(std::string_view url) {
  constexpr std::string_view local = "/data/local-files/?d=";
  if (url.find_first_of("\n ") != std::string_view::npos && !url.starts_with("/data/"))
    return std::nullopt;
  if (const std::size_t at = url.find(local); at != std::string_view::npos)
    return percent_decoded(url.substr(at + local.size()));
  if (url.find("/data/upload/") != std::string_view::npos) {
    // An upload gets eight hexadecimal digits and a dash before its name.
    const std::string_view name = base_name(url);
    const bool has_prefix = name.find_first_not_of("0123456789abcdef") == 8 && name[8] == '-';
    return percent_decoded(name.substr(has_prefix ? 9 : 0));
  }
  if (url.starts_with("http://") || url.starts_with("https://"))
    return percent_decoded(url.substr(0, url.find('?')));
  return std::nullopt;
}

void add_column(std::vector<Property>& row, std::string name, const JsonTree& value) {
  if (find_property(row, name) != nullptr) return;
  row.push_back({std::move(name), value.is_string() ? value.get<std::string>() : value.dump(),
                 value.is_string()});
}

void add_answers(std::vector<Property>& row, const JsonTree& annotations) {
  const auto done = std::ranges::find_if(
      annotations, [](const JsonTree& one) { return member(one, "was_cancelled") != true; });
  if (done == annotations.end()) return;
  for (const JsonTree& result : member(*done, "result")) {
    for (const char* kind : {"choices", "text"}) {
      const JsonTree& answers = member(member(result, "value"), kind);
      if (!answers.is_array() || !member(result, "from_name").is_string()) continue;
      add_column(row, result["from_name"], answers.size() == 1 ? answers[0] : answers);
    }
  }
}

}  // namespace

bool is_label_studio_row(const std::vector<Property>& row) {
  return is_task(row) || (find_property(row, "annotation_id") != nullptr &&
                          find_property(row, "lead_time") != nullptr);
}

void flatten_label_studio_row(std::vector<Property>& row) {
  if (is_task(row)) {
    const JsonTree data = json::parse_tree(find_property(row, "data")->text);
    const JsonTree annotations = json::parse_tree(find_property(row, "annotations")->text);
    if (data.is_object()) {
      for (const auto& [name, value] : data.items()) add_column(row, name, value);
    }
    if (annotations.is_array()) add_answers(row, annotations);
  }
  const auto is_url = [](const Property& cell) { return cell.is_string && path_in(cell.text); };
  if (const auto url = std::ranges::find_if(row, is_url); url != row.end())
    add_column(row, "task_file", path_in(url->text).value());
}

}  // namespace shard::labels
