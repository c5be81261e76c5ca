// Scratch records: the one way in which values are encoded for external sorts and working files.
// Only the build that wrote a record reads it, so the encoding may change freely.
//
// Records sort, as byte strings, by their leading values, provided that those are unsigned
// integers, enums, bools, arrays of these, or SortKeys.
#pragma once

#include <shard/error.h>
#include <shard/media.h>

#include <optional>
#include <ranges>
#include <tuple>
#include <variant>

#include "formats/common/bytes.h"

namespace shard {

/// Lists a struct's members for a record. Use SHARD_RECORD, or specialise it for private members.
template <class T>
struct RecordMembers;

/// The names form a structured binding, so a member that is added later is a compile error here.
#define SHARD_RECORD(Type, ...)     \
  template <>                       \
  struct RecordMembers<Type> {      \
    static auto of(auto& whole) {   \
      auto& [__VA_ARGS__] = whole;  \
      return std::tie(__VA_ARGS__); \
    }                               \
  }

SHARD_RECORD(Location, path, shard, key, offset);
SHARD_RECORD(MediaInfo, duration, sample_rate, channels, audio_samples, frames, width, height);

template <class A, class B>
struct RecordMembers<std::pair<A, B>> {
  static auto of(auto& pair) { return std::tie(pair.first, pair.second); }
};

/// Marks text that records sort by: `to_record(SortKey{name}, size)`. Read it back into a string
/// with `from_record(record, SortKey{name}, size)`. Unmarked text is stored after its length.
template <class Text>
struct SortKey {
  Text& text;
};
template <class Text>
SortKey(Text&) -> SortKey<Text>;

namespace record_detail {

template <class T>
constexpr bool is_scalar = std::is_arithmetic_v<T> || std::is_enum_v<T>;

/// Reverses the bytes of a scalar, since big-endian numbers sort as their bytes do.
template <class T>
void copy_reversed(const void* from, void* to) {
  if constexpr (sizeof(T) == 1) {
    std::memcpy(to, from, 1);
  } else {
    using Word =
        std::conditional_t<sizeof(T) == 2, std::uint16_t,
                           std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>;
    const auto word =
        static_cast<Word>(__builtin_bswap64(load<Word>(from)) >> (64 - (8 * sizeof(T))));
    std::memcpy(to, &word, sizeof word);
  }
}

/// A record is encoded twice, to count its bytes and then to write them, so that it grows once.
struct ByteCounter {
  std::size_t bytes = 0;
  void append(std::string_view text) { bytes += text.size(); }
};

struct ByteCopier {
  char* at;
  void append(std::string_view text) { at = copy_text(text, at); }
};

template <class Output>
struct ValueEncoder {
  Output out;

  template <class T>
  void add(const T& value) {
    if constexpr (is_scalar<T>) {
      char bytes[sizeof value];
      copy_reversed<T>(&value, bytes);
      out.append({bytes, sizeof bytes});
    } else if constexpr (std::is_convertible_v<T, std::string_view>) {
      const std::string_view text = value;
      const auto length = static_cast<std::uint32_t>(text.size());
      out.append({reinterpret_cast<const char*>(&length), sizeof length});
      out.append(text);
    } else if constexpr (requires { value.native(); }) {
      add(value.native());
    } else if constexpr (std::ranges::sized_range<T>) {
      add(static_cast<std::uint32_t>(value.size()));
      for (const auto& item : value) add(item);
    } else {
      std::apply([this](const auto&... members) { (this->add(members), ...); },
                 RecordMembers<T>::of(value));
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
  /// A key ends in the bytes 0, 0. A NUL within the key becomes 0, 1.
  template <class Text>
  void add(const SortKey<Text>& key) {
    std::string_view rest = key.text;
    for (std::size_t nul; (nul = rest.find('\0')) != rest.npos; rest.remove_prefix(nul + 1)) {
      out.append(rest.substr(0, nul + 1));
      out.append("\1");
    }
    out.append(rest);
    out.append({"\0\0", 2});
  }
};

struct ValueDecoder {
  ByteReader in;

  template <class T>
  T next() {
    T value{};
    read(value);
    return value;
  }
  template <class T>
  void read(T& value) {
    if constexpr (is_scalar<T>) {
      copy_reversed<T>(in.take(sizeof value).data(), &value);
    } else if constexpr (std::is_same_v<T, std::string>) {
      assign_text(value, in.get_text());
    } else if constexpr (std::is_assignable_v<T&, std::string_view> && std::ranges::range<T>) {
      value = in.get_text();
    } else if constexpr (std::ranges::sized_range<T>) {
      read_items(value, next<std::uint32_t>());
    } else {
      std::apply([this](auto&... members) { (this->read(members), ...); },
                 RecordMembers<T>::of(value));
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
  void read(SortKey<std::string>& key) {
    for (key.text.clear();; key.text += '\0') {
      key.text += in.take(in.rest().find('\0'));
      if (in.take(2)[1] == '\0') return;
    }
  }
  template <class T>
  void read_items(T& items, std::uint32_t count) {
    if constexpr (requires { typename T::mapped_type; }) {
      using KeyValue = std::pair<typename T::key_type, typename T::mapped_type>;
      for (items.clear(); count > 0; --count) items.insert(next<KeyValue>());
    } else if constexpr (requires { typename T::key_type; }) {
      for (items.clear(); count > 0; --count) items.insert(next<typename T::key_type>());
    } else {
      if (count > in.size()) throw FormatError("the record ends too early");
      if constexpr (requires { items.resize(count); }) items.resize(count);  // reuses their memory
      for (auto& item : items) read(item);
    }
  }
};

}  // namespace record_detail

/// The values must not point into `record`.
[[gnu::flatten]] void append_record(std::string& record, const auto&... values) {
  record_detail::ValueEncoder<record_detail::ByteCounter> counter;
  (counter.add(values), ...);
  const std::size_t begin = record.size();
  record.resize(begin + counter.out.bytes);
  record_detail::ValueEncoder<record_detail::ByteCopier> copier{{record.data() + begin}};
  (copier.add(values), ...);
}

std::string to_record(const auto&... values) {
  std::string record;
  append_record(record, values...);
  return record;
}

/// Takes the types that the record was made of, or the first few, and returns the unread rest. A
/// string_view may stand for a string, and then points into `record`. Throws FormatError.
std::string_view from_record(std::string_view record, auto&&... values) {
  record_detail::ValueDecoder decoder{ByteReader(record)};
  (decoder.read(values), ...);
  return decoder.in.rest();
}

}  // namespace shard
