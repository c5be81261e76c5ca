#include "formats/json/types.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "formats/json/records.h"

namespace shard::json {
namespace {

using Parser = nlohmann::json;

class TypeCollector {
 public:
  Types types;

  bool null() { return note(Type::null); }
  bool boolean(bool /*value*/) { return note(Type::boolean); }
  bool number_integer(std::int64_t /*value*/) { return note(Type::integer); }
  bool number_unsigned(std::uint64_t /*value*/) { return note(Type::integer); }
  bool number_float(double value, const std::string& /*spelling*/) {
    return note(value == std::floor(value) ? Type::whole : Type::fraction);
  }
  bool string(const std::string& /*text*/) { return note(Type::string); }
  static bool binary(const Parser::binary_t& /*bytes*/) { return false; }
  bool start_object(std::size_t /*size*/) { return open(Type::object, ""); }
  bool start_array(std::size_t /*size*/) { return open(Type::list, "[]"); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  bool key(const std::string& name) {
    place_.erase(outer_lengths_.back()).append(1, '.').append(name);
    return true;
  }

  static bool parse_error(std::size_t /*byte*/, const std::string& /*token*/,
                          const Parser::exception& /*error*/) {
    return false;
  }

 private:
  bool note(Type type) {
    if (place_.size() <= max_place_bytes && types.size() < max_places) types[place_] |= type;
    return true;
  }

  bool open(Type type, std::string_view step) {
    note(type);
    outer_lengths_.push_back(place_.size());
    place_ += step;
    return outer_lengths_.size() <= max_depth;
  }

  bool close() {
    place_.erase(outer_lengths_.back());
    outer_lengths_.pop_back();
    return true;
  }

  std::string place_;
  std::vector<std::size_t> outer_lengths_;
};

}  // namespace

std::string without_python_words(std::string_view text, std::string_view stand_in) {
  std::string out;
  for (bool in_string = false; !text.empty();) {
    const std::size_t word = text.starts_with("NaN")         ? 3
                             : text.starts_with("Infinity")  ? 8
                             : text.starts_with("-Infinity") ? 9
                                                             : 0;
    const bool replaces = word > 0 && !in_string;
    const std::string_view step = text.substr(0, replaces ? word : text[0] == '\\' ? 2 : 1);
    if (step == "\"") in_string = !in_string;
    out += replaces ? stand_in : step;
    text.remove_prefix(step.size());
  }
  return out;
}

std::optional<Types> types_in(std::string_view text) {
  const auto collect = [](std::string_view json) {
    TypeCollector collector;
    return Parser::sax_parse(json, &collector) ? std::optional(std::move(collector.types))
                                               : std::nullopt;
  };
  std::optional<Types> types = collect(text);
  return types ? types : collect(without_python_words(text, " 0.5 "));
}

bool is_valid(std::string_view text) {
  return !text.starts_with("\xEF\xBB\xBF") &&
         (Parser::accept(text) || Parser::accept(without_python_words(text, " 0.5 ")));
}

}  // namespace shard::json
