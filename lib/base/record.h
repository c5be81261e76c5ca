// Values as bytes, for working files that the build which wrote them reads back. No stored dataset
// uses this form, so it may change freely.
#pragma once

#include <shard/error.h>

#include <filesystem>
#include <map>
#include <optional>
#include <tuple>
#include <variant>
#include <vector>

#include "base/record_members.h"
#include "formats/common/bytes.h"

/// The names are those of a structured binding, so they must be as many as the members.
#define SHARD_RECORD(Type, ...)     \
  template <>                       \
  struct Members<Type> {            \
    static auto of(auto& whole) {   \
      auto& [__VA_ARGS__] = whole;  \
      return std::tie(__VA_ARGS__); \
    }                               \
  }

namespace shard {

SHARD_RECORD(Location, path, shard, key, offset);

template <class A, class B>
struct Members<std::pair<A, B>> {
  static auto of(auto& pair) { return std::tie(pair.first, pair.second); }
};

class RecordWriter {
 public:
  template <class T>
  void add(const T& value) {
    if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
      bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (std::is_convertible_v<T, std::string>) {
      put_text(bytes_, std::string(value));
    } else if constexpr (std::ranges::sized_range<T>) {
      add(std::uint64_t{value.size()});
      for (const auto& item : value) add(item);
    } else {
      std::apply([this](const auto&... members) { (this->add(members), ...); },
                 Members<T>::of(value));
    }
  }

  template <class T>
  void add(const std::optional<T>& value) {
    add(value.has_value());
    if (value) add(*value);
  }

  template <class... Ts>
  void add(const std::variant<Ts...>& value) {
    add(value.index());
    std::visit([this](const auto& held) { this->add(held); }, value);
  }

  [[nodiscard]] std::string take() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

/// Throws FormatError rather than read past the end.
class RecordReader {
 public:
  explicit RecordReader(std::string_view record) : reader_(record) {}

  template <class T>
  void read(T& value) {
    if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
      std::memcpy(&value, reader_.take(sizeof value).data(), sizeof value);
    } else if constexpr (std::is_convertible_v<T, std::string>) {
      value = reader_.get_text();
    } else if constexpr (std::ranges::sized_range<T>) {
      read_items(value, next<std::uint64_t>());
    } else {
      std::apply([this](auto&... members) { (this->read(members), ...); }, Members<T>::of(value));
    }
  }

  template <class T>
  void read(std::optional<T>& value) {
    value = next<bool>() ? std::optional(next<T>()) : std::nullopt;
  }

  template <class... Ts>
  void read(std::variant<Ts...>& value) {
    auto index = next<std::size_t>();
    ((index-- == 0 ? void(value = next<Ts>()) : void()), ...);
  }

 private:
  template <class T>
  T next() {
    T value{};
    read(value);
    return value;
  }

  template <class T>
  void read_items(T& items, std::uint64_t count) {
    if constexpr (requires { typename T::mapped_type; }) {
      using Item = std::pair<typename T::key_type, typename T::mapped_type>;
      for (items.clear(); count > 0; --count) items.insert(next<Item>());
    } else if constexpr (requires { items.clear(); }) {
      for (items.clear(); count > 0; --count)
        items.insert(items.end(), next<typename T::value_type>());
    } else {
      for (auto& item : items) read(item);
    }
  }

  ByteReader reader_;
};

std::string to_record(const auto&... values) {
  RecordWriter writer;
  (writer.add(values), ...);
  return writer.take();
}

/// Takes the same types as to_record() was given, or the first few of them.
void from_record(std::string_view record, auto&... values) {
  RecordReader reader(record);
  (reader.read(values), ...);
}

}  // namespace shard
