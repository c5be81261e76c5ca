// Parses a tf.train.Example, the protobuf message in each TFRecord, into a row of cells.
#include <fmt/format.h>

#include <protozero/pbf_reader.hpp>

#include "formats/common/bytes.h"
#include "formats/common/text.h"
#include "formats/json/records.h"
#include "formats/tfrecord/tfrecord.h"

namespace shard::tfrecord {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;

// The fields of the message Feature.
constexpr unsigned bytes_list = 1;
constexpr unsigned float_list = 2;
constexpr unsigned int64_list = 3;

[[noreturn]] void refuse() { throw FormatError("it is no tf.train.Example"); }

pbf_reader reader_of(std::string_view message) { return {message.data(), message.size()}; }

/// The current field's bytes. An unknown field is refused, since skipping it would lose data.
std::string_view bytes_of(pbf_reader& message, unsigned expected_field) {
  if (message.tag() != expected_field || message.wire_type() != pbf_wire_type::length_delimited)
    refuse();
  const protozero::data_view view = message.get_view();
  return {view.data(), view.size()};
}

/// Boxes and their labels come in lists that may happen to have one element.
bool is_always_list(std::string_view name) {
  return name.find("object/") != std::string_view::npos ||
         name.find("bbox") != std::string_view::npos;
}

void add_list(row::Row& row, std::string_view name, std::string_view stored,
              const std::vector<std::string>& values, row::Kind kind_of_one) {
  if (values.size() == 1 && !is_always_list(name)) {
    row.cells.push_back({std::string(name), kind_of_one, stored, values[0]});
    return;
  }
  std::string list = "[";
  for (const std::string& value : values) list.append(list.size() > 1 ? "," : "").append(value);
  row.cells.push_back({std::string(name), row::Kind::json, stored, list + ']'});
}

/// A list's numbers as text. They may be packed, or each be a field of its own.
std::vector<std::string> read_numbers(std::string_view stored, bool are_floats) {
  std::vector<std::string> values;
  for (pbf_reader list = reader_of(stored); list.next();) {
    const bool is_packed = list.wire_type() == pbf_wire_type::length_delimited;
    const pbf_wire_type single = are_floats ? pbf_wire_type::fixed32 : pbf_wire_type::varint;
    if (list.tag() != 1 || (!is_packed && list.wire_type() != single)) refuse();
    if (!is_packed) {
      values.push_back(are_floats ? row::float_text(list.get_float(), true)
                                  : std::to_string(list.get_int64()));
    } else if (are_floats) {
      // Not get_packed_float(), which only asserts that the length is a multiple of four.
      for (ByteReader floats(bytes_of(list, 1)); !floats.empty();)
        values.push_back(row::float_text(std::bit_cast<float>(floats.get<std::uint32_t>()), true));
    } else {
      for (const std::int64_t value : list.get_packed_int64())
        values.push_back(std::to_string(value));
    }
  }
  return values;
}

void add_strings(row::Row& row, std::string_view name, std::string_view stored) {
  std::vector<std::string_view> values;
  for (pbf_reader list = reader_of(stored); list.next();) values.push_back(bytes_of(list, 1));
  if (values.size() == 1 && !is_always_list(name)) {
    row.cells.push_back({std::string(name), row::Kind::bytes, values[0]});
  } else if (std::ranges::all_of(values, is_utf8)) {
    std::vector<std::string> quoted(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) json::put_string(quoted[i], values[i]);
    add_list(row, name, stored, quoted, row::Kind::json);
  } else {
    for (std::size_t i = 0; i < values.size(); ++i) {
      row.cells.push_back({fmt::format("{}_{}", name, i), row::Kind::bytes, values[i]});
    }
  }
}

void add_feature(row::Row& row, std::string_view name, std::string_view encoded) {
  pbf_reader feature = reader_of(encoded);
  const unsigned list = feature.next() ? feature.tag() : bytes_list;
  const std::string_view stored = encoded.empty() ? encoded : bytes_of(feature, list);
  if (feature.next() || list > int64_list) refuse();
  if (list == bytes_list) {
    add_strings(row, name, stored);
  } else {
    add_list(row, name, stored, read_numbers(stored, list == float_list),
             list == float_list ? row::Kind::json : row::Kind::integer);
  }
}

}  // namespace

void parse_example(std::string_view payload, row::Row& row) try {
  row.cells.clear();
  for (pbf_reader example = reader_of(payload); example.next();) {
    for (pbf_reader features = reader_of(bytes_of(example, 1)); features.next();) {
      std::string_view name;
      std::string_view feature = payload.substr(0, 0);
      for (pbf_reader entry = reader_of(bytes_of(features, 1)); entry.next();) {
        const bool is_name = entry.tag() == 1;
        (is_name ? name : feature) = bytes_of(entry, is_name ? 1 : 2);
      }
      add_feature(row, name, feature);
    }
  }
} catch (const protozero::exception&) {
  refuse();
}

}  // namespace shard::tfrecord
