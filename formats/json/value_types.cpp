// Validates a JSON document, and collects the types of its values by path.
#include <cmath>
#include <nlohmann/json.hpp>

#include "formats/json/inspect.h"
#include "formats/json/records.h"

namespace shard::json {
namespace {

class TypeCollector {
 public:
  Types types;

  bool null() { return note(TypeFlag::null); }
  bool boolean(bool /*value*/) { return note(TypeFlag::boolean); }
  bool number_integer(std::int64_t /*value*/) { return note(TypeFlag::integer); }
  bool number_unsigned(std::uint64_t /*value*/) { return note(TypeFlag::integer); }
  bool number_float(double value, const std::string& /*spelling*/) {
    return note(value == std::floor(value) ? TypeFlag::whole : TypeFlag::fraction);
  }
  bool string(const std::string& /*text*/) { return note(TypeFlag::string); }
  static bool binary(const nlohmann::json::binary_t& /*bytes*/) { return false; }
  bool start_object(std::size_t /*size*/) { return open(TypeFlag::object, ""); }
  bool start_array(std::size_t /*size*/) { return open(TypeFlag::list, "[]"); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  bool key(const std::string& name) {
    path_.erase(outer_lengths_.back()).append(1, '.').append(name);
    return true;
  }

  static bool parse_error(std::size_t /*byte*/, const std::string& /*token*/,
                          const nlohmann::json::exception& /*error*/) {
    return false;
  }

 private:
  bool note(TypeFlag type) {
    if (path_.size() <= max_path_bytes && types.size() < max_paths) types[path_] |= type;
    return true;
  }

  bool open(TypeFlag type, std::string_view step) {
    note(type);
    outer_lengths_.push_back(path_.size());
    path_ += step;
    return outer_lengths_.size() <= max_depth;
  }

  bool close() {
    path_.erase(outer_lengths_.back());
    outer_lengths_.pop_back();
    return true;
  }

  std::string path_;
  std::vector<std::size_t> outer_lengths_;
};

}  // namespace

std::optional<Types> types_in(std::string_view text) {
  const auto collect = [](std::string_view json) {
    TypeCollector collector;
    return nlohmann::json::sax_parse(json, &collector) ? std::optional(std::move(collector.types))
                                                       : std::nullopt;
  };
  std::optional<Types> types = collect(text);
  return types ? types : collect(replace_non_finite(text, " 0.5 "));
}

bool is_valid(std::string_view text) {
  return !text.starts_with("\xEF\xBB\xBF") &&
         (nlohmann::json::accept(text) ||
          nlohmann::json::accept(replace_non_finite(text, " 0.5 ")));
}

}  // namespace shard::json
