#include "formats/tfrecord/example.h"

#include <fmt/format.h>

#include <algorithm>

#include "formats/common/text.h"
#include "formats/json/records.h"
#include "formats/tfrecord/framing.h"

namespace shard::tfrecord {
namespace {

// A tag is a field's number times eight, plus its wire type.
constexpr std::uint8_t first_tag = 0x0A;
constexpr std::uint8_t second_tag = 0x12;
constexpr std::uint8_t bytes_list_tag = 0x0A;
constexpr std::uint8_t float_list_tag = 0x12;
constexpr std::uint8_t integer_list_tag = 0x1A;
constexpr std::uint8_t lone_integer_tag = 0x08;
constexpr std::uint8_t lone_float_tag = 0x0D;

[[noreturn]] void refuse() { throw FormatError("it is no tf.train.Example"); }

class Message : public ByteReader {
 public:
  using ByteReader::ByteReader;

  std::uint64_t varint() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && !empty(); shift += 7) {
      const auto byte = get<std::uint8_t>();
      value |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
    refuse();
  }

  std::string_view delimited() {
    const std::uint64_t length = varint();
    if (length > size()) refuse();
    return take(length);
  }

  /// An unknown field is refused, since passing over it would lose it.
  std::string_view delimited(std::uint8_t tag) {
    if (varint() != tag) refuse();
    return delimited();
  }
};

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

/// Numbers may be packed, or each have a tag.
template <class Read>
std::vector<std::string> read_numbers(Message list, std::uint8_t lone_tag, Read read) {
  std::vector<std::string> values;
  while (!list.empty()) {
    const std::uint64_t tag = list.varint();
    if (tag == lone_tag) {
      values.push_back(read(list));
      continue;
    }
    if (tag != first_tag) refuse();
    for (Message packed(list.delimited()); !packed.empty();) values.push_back(read(packed));
  }
  return values;
}

void add_strings(row::Row& row, std::string_view name, std::string_view stored) {
  std::vector<std::string_view> values;
  for (Message list(stored); !list.empty();) values.push_back(list.delimited(first_tag));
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

void add_feature(row::Row& row, std::string_view name, Message feature) {
  const std::uint64_t tag = feature.empty() ? bytes_list_tag : feature.varint();
  const std::string_view stored = feature.empty() ? feature.take(0) : feature.delimited();
  if (!feature.empty()) refuse();
  if (tag == bytes_list_tag) {
    add_strings(row, name, stored);
  } else if (tag == float_list_tag) {
    const auto read = [](Message& from) {
      return row::float_text(std::bit_cast<float>(from.get<std::uint32_t>()), true);
    };
    add_list(row, name, stored, read_numbers(Message(stored), lone_float_tag, read),
             row::Kind::json);
  } else if (tag == integer_list_tag) {
    const auto read = [](Message& from) {
      return std::to_string(static_cast<std::int64_t>(from.varint()));
    };
    add_list(row, name, stored, read_numbers(Message(stored), lone_integer_tag, read),
             row::Kind::integer);
  } else {
    refuse();
  }
}

/// Of a tag, a length and that many bytes.
std::uint64_t delimited_bytes(std::uint64_t length) {
  return 1 + divide_up(std::bit_width(length | 1), 7) + length;
}

void put_tag(std::string& out, std::uint8_t tag, std::uint64_t length) {
  put(out, tag);
  put_varint(out, length);
}

std::uint64_t entry_bytes(const Feature& feature) {
  return delimited_bytes(feature.name.size()) +
         delimited_bytes(delimited_bytes(delimited_bytes(feature.value_bytes)));
}

}  // namespace

void parse_example(std::string_view payload, row::Row& row) {
  row.cells.clear();
  for (Message example(payload); !example.empty();) {
    for (Message features(example.delimited(first_tag)); !features.empty();) {
      Message entry(features.delimited(first_tag));
      std::string_view name;
      std::string_view feature = payload.substr(0, 0);
      while (!entry.empty()) {
        const std::uint64_t tag = entry.varint();
        if (tag != first_tag && tag != second_tag) refuse();
        (tag == first_tag ? name : feature) = entry.delimited();
      }
      add_feature(row, name, Message(feature));
    }
  }
}

void put_varint(std::string& out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
  out += static_cast<char>(value);
}

std::uint64_t Feature::bytes() const { return delimited_bytes(entry_bytes(*this)); }

void Feature::put_lead(std::string& out) const {
  put_tag(out, first_tag, entry_bytes(*this));
  put_tag(out, first_tag, name.size());
  out += name;
  put_tag(out, second_tag, delimited_bytes(delimited_bytes(value_bytes)));
  put_tag(out, is_integer ? integer_list_tag : bytes_list_tag, delimited_bytes(value_bytes));
  put_tag(out, first_tag, value_bytes);
}

void put_opening(std::string& out, std::uint64_t feature_bytes) {
  put_header(out, delimited_bytes(feature_bytes));
  put_tag(out, first_tag, feature_bytes);
}

void put_record(std::string& out, const row::Row& row) {
  std::vector<std::pair<std::string_view, std::string_view>> values;
  if (row.key) values.emplace_back(row::key_column, *row.key);
  for (const row::Cell& cell : row.cells) values.emplace_back(cell.name, cell.content());
  std::uint64_t bytes = 0;
  for (const auto& [name, value] : values) bytes += Feature{name, value.size()}.bytes();

  const std::size_t payload_begin = out.size() + header_bytes;
  put_opening(out, bytes);
  for (const auto& [name, value] : values) {
    Feature{name, value.size()}.put_lead(out);
    out += value;
  }
  put(out, masked(crc32c(as_bytes(out).subspan(payload_begin))));
}

}  // namespace shard::tfrecord
