// Converts Arrow's values into the cells of a row, or into JSON.
#include <arrow/extension_type.h>
#include <arrow/scalar.h>
#include <fmt/format.h>

#include "formats/common/text.h"
#include "formats/image/sniff.h"
#include "formats/json/records.h"
#include "parquet/arrow/bridge.h"

namespace shard::parquet {
namespace {

using arrow::Type;
using row::Kind;

template <class Array>
const Array& as(const arrow::Array& array) {
  return static_cast<const Array&>(array);
}

/// The bytes of a string or binary value, in any of Arrow's layouts.
std::optional<std::string_view> bytes_of(const arrow::Array& array, std::int64_t at) {
  const Type::type type = array.type_id();
  if (arrow::is_binary_like(type)) return as<arrow::BinaryArray>(array).GetView(at);
  if (arrow::is_large_binary_like(type)) return as<arrow::LargeBinaryArray>(array).GetView(at);
  if (arrow::is_binary_view_like(type)) return as<arrow::BinaryViewArray>(array).GetView(at);
  if (type == Type::FIXED_SIZE_BINARY) return as<arrow::FixedSizeBinaryArray>(array).GetView(at);
  return std::nullopt;
}

bool is_text(const arrow::Array& array) {
  return arrow::is_string(array.type_id()) || array.type_id() == Type::STRING_VIEW;
}

/// Null unless the value is a list. A map is a list of its pairs.
std::shared_ptr<arrow::Array> elements_of(const arrow::Array& array, std::int64_t at) {
  const Type::type type = array.type_id();
  if (type == Type::LIST || type == Type::MAP) return as<arrow::ListArray>(array).value_slice(at);
  if (type == Type::LARGE_LIST) return as<arrow::LargeListArray>(array).value_slice(at);
  if (type == Type::FIXED_SIZE_LIST) return as<arrow::FixedSizeListArray>(array).value_slice(at);
  return nullptr;
}

using ArraySlot = std::pair<const arrow::Array*, std::int64_t>;

/// The underlying value of a dictionary or an extension type.
std::optional<ArraySlot> resolve(const arrow::Array& array, std::int64_t at) {
  if (array.type_id() == Type::DICTIONARY) {
    const auto& coded = as<arrow::DictionaryArray>(array);
    return ArraySlot{coded.dictionary().get(), coded.GetValueIndex(at)};
  }
  if (array.type_id() != Type::EXTENSION) return std::nullopt;
  return ArraySlot{as<arrow::ExtensionArray>(array).storage().get(), at};
}

bool holds_binary(const arrow::DataType& type) {
  return type.id() == Type::BINARY || type.id() == Type::LARGE_BINARY ||
         type.id() == Type::BINARY_VIEW || type.id() == Type::FIXED_SIZE_BINARY ||
         std::ranges::any_of(type.fields(),
                             [](const auto& field) { return holds_binary(*field->type()); });
}

void put_number(std::string& out, const arrow::Array& array, std::int64_t at) {
  const Type::type type = array.type_id();
  if (type == Type::INT64) {
    out += std::to_string(as<arrow::Int64Array>(array).Value(at));
  } else if (type == Type::FLOAT) {
    out += row::float_text(as<arrow::FloatArray>(array).Value(at), true);
  } else if (type == Type::DOUBLE) {
    out += row::float_text(as<arrow::DoubleArray>(array).Value(at), false);
  } else if (arrow::is_numeric(type) || arrow::is_decimal(type) || type == Type::BOOL) {
    out += take(array.GetScalar(at))->ToString();
  } else {
    json::put_string(out, take(array.GetScalar(at))->ToString());  // a date or a time
  }
}

/// Hugging Face's images, audio and video are each a `bytes` and a `path`.
void add_file(row::Row& row, std::string name, const arrow::StructArray& file, std::int64_t at,
              bool names_files) {
  const arrow::Array& content = *file.field(0);
  const std::string_view path =
      file.field(1)->IsNull(at) ? "" : bytes_of(*file.field(1), at).value_or("");
  if (content.IsNull(at)) {
    if (path.empty()) return;
    throw FormatError(fmt::format(
        "the column {} holds only the path {}, and not that file; pack the files themselves", name,
        path));
  }
  const std::string_view bytes = bytes_of(content, at).value_or("");
  const std::string ending = ascii_lower(extension_of(base_name(path)));
  if (names_files) name = row::field_for(name, Kind::bytes, bytes, false);
  if (names_files && name.find('.') == std::string::npos && !sniff_image(bytes) &&
      ending.size() < base_name(path).size() && ending != name) {
    name += '.' + ending;
  }
  row.cells.push_back({std::move(name), Kind::bytes, bytes});
}

void add_parts(row::Row& row, const std::string& name, const arrow::Array& array, std::int64_t at,
               bool names_files) {
  if (const auto elements = elements_of(array, at)) {
    for (std::int64_t i = 0; i < elements->length(); ++i) {
      add_cells(row, fmt::format("{}_{}", name, i), *elements, i, names_files);
    }
    return;
  }
  if (array.type_id() != Type::STRUCT) {
    throw FormatError(fmt::format("the column {} has a type that no field can hold", name));
  }
  const auto& parts = as<arrow::StructArray>(array);
  const arrow::FieldVector& fields = parts.type()->fields();
  if (fields.size() == 2 && fields[0]->name() == "bytes" && fields[1]->name() == "path") {
    add_file(row, name, parts, at, names_files);
    return;
  }
  for (int i = 0; i < parts.num_fields(); ++i) {
    add_cells(row, name + '_' + parts.type()->field(i)->name(), *parts.field(i), at, names_files);
  }
}

}  // namespace

void put_json(std::string& out, const arrow::Array& array, std::int64_t at) {
  if (array.IsNull(at)) {
    out += "null";
  } else if (const auto slot = resolve(array, at)) {
    put_json(out, *slot->first, slot->second);
  } else if (const auto bytes = bytes_of(array, at)) {
    if (!is_text(array) || !is_utf8(*bytes)) throw FormatError("it holds binary data");
    json::put_string(out, *bytes);
  } else if (const auto elements = elements_of(array, at)) {
    out += '[';
    for (std::int64_t i = 0; i < elements->length(); ++i)
      put_json(out.append(i > 0 ? "," : ""), *elements, i);
    out += ']';
  } else if (array.type_id() == Type::STRUCT) {
    const auto& parts = as<arrow::StructArray>(array);
    out += '{';
    for (int i = 0; i < parts.num_fields(); ++i) {
      json::put_string(out.append(i > 0 ? "," : ""), valid_utf8(parts.type()->field(i)->name()));
      put_json(out.append(":"), *parts.field(i), at);
    }
    out += '}';
  } else {
    put_number(out, array, at);
  }
}

void add_cells(row::Row& row, const std::string& name, const arrow::Array& array, std::int64_t at,
               bool names_files) {
  if (array.IsNull(at)) return;
  if (const auto slot = resolve(array, at)) {
    add_cells(row, name, *slot->first, slot->second, names_files);
  } else if (const auto bytes = bytes_of(array, at)) {
    row.cells.push_back({name, is_text(array) ? Kind::text : Kind::bytes, *bytes});
  } else if (holds_binary(*array.type())) {
    add_parts(row, name, array, at, names_files);
  } else {
    std::string text;
    put_json(text, array, at);
    row.cells.push_back({name,
                         arrow::is_integer(array.type_id()) ? Kind::integer : Kind::json,
                         {},
                         std::move(text)});
  }
}

}  // namespace shard::parquet
