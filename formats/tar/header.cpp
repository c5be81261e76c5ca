// Writes ustar and pax headers, and parses the headers of any tar.
#include "formats/tar/header.h"

#include <algorithm>
#include <array>
#include <cassert>

#include "formats/common/cpu_dispatch.h"
#include "formats/common/text.h"

namespace shard::tar {
namespace {

struct Field {
  std::size_t offset;
  std::size_t length;
};

constexpr Field name_field{0, 100};
constexpr Field mode_field{100, 8};
constexpr Field uid_field{108, 8};
constexpr Field gid_field{116, 8};
constexpr Field size_field{124, 12};
constexpr Field mtime_field{136, 12};
constexpr Field checksum_field{148, 8};
constexpr Field link_field{157, 100};
constexpr Field magic_field{257, 8};
constexpr Field prefix_field{345, 155};
constexpr std::size_t type_offset = 156;
constexpr std::size_t gnu_sparse_extended_offset = 482;
constexpr std::string_view ustar_magic{"ustar\00000", 8};

/// Far beyond any file, and small enough that sums of sizes and offsets cannot overflow.
constexpr std::uint64_t max_size = std::uint64_t{1} << 60;

std::string_view view(std::string_view block, Field field) {
  return block.substr(field.offset, field.length);
}

std::string_view until_nul(std::string_view text) {
  return text.substr(0, text[0] == '\0' ? 0 : text.find('\0'));
}

/// The sum of a block's bytes, with the checksum field counted as spaces.
SHARD_KERNEL std::uint64_t checksum(std::string_view block) {
  // Eight bytes at a time, in four 16-bit lanes: a byte loop was a quarter of verifying small
  // files.
  constexpr std::uint64_t low_bytes = 0x00FF00FF00FF00FF;
  const auto pairs_at = [&](std::size_t at) {
    const auto word = load<std::uint64_t>(&block[at]);
    return (word & low_bytes) + ((word >> 8) & low_bytes);
  };
  const auto total = [](std::uint64_t lanes) {
    return (lanes & 0xFFFF) + ((lanes >> 16) & 0xFFFF) + ((lanes >> 32) & 0xFFFF) + (lanes >> 48);
  };
  std::uint64_t lanes = 0;
  for (std::size_t at = 0; at < block_bytes; at += sizeof lanes) lanes += pairs_at(at);
  return total(lanes) - total(pairs_at(checksum_field.offset)) + (' ' * checksum_field.length);
}

/// Some old writers summed signed bytes, and readers accept that too.
bool is_checksum(std::uint64_t stated, std::string_view block) {
  const std::uint64_t sum = dispatch<checksum>(block);
  if (stated == sum) return true;
  const auto high_bytes = std::ranges::count_if(block, [](unsigned char c) { return c >= 0x80; });
  return stated == sum - (256 * static_cast<std::uint64_t>(high_bytes));
}

/// Fills all of `field` but its last byte, which stays NUL.
constexpr void put_octal(char* block, Field field, std::uint64_t value) {
  for (std::size_t i = field.length - 1; i-- > 0; value >>= 3) {
    block[field.offset + i] = static_cast<char>('0' + (value & 7));
  }
}

/// What all of our headers share, with the checksum field as it is summed.
constexpr auto blank_header = [] {
  std::array<char, block_bytes> block{};
  put_octal(block.data(), mode_field, 0644);
  put_octal(block.data(), uid_field, 0);
  put_octal(block.data(), gid_field, 0);
  put_octal(block.data(), mtime_field, 0);
  std::fill_n(&block[checksum_field.offset], checksum_field.length, ' ');
  std::ranges::copy(ustar_magic, &block[magic_field.offset]);
  return block;
}();

constexpr std::uint64_t sum_of(std::string_view text) {
  std::uint32_t sum = 0;
  for (const char c : text) sum += static_cast<unsigned char>(c);
  return sum;
}

[[gnu::flatten]] void write_block(std::byte* out, std::string_view name, std::uint64_t size,
                                  char type) {
  constexpr std::uint64_t blank_sum = sum_of({blank_header.data(), block_bytes});
  char* block = reinterpret_cast<char*>(out);
  std::memcpy(block, blank_header.data(), block_bytes);
  name = name.substr(0, name_field.length);
  name.copy(block, name.size());
  block[type_offset] = type;
  std::uint64_t sum = blank_sum + sum_of(name) + static_cast<unsigned char>(type);
  put_octal(block, size_field, size);
  // From the number, since reading back the digits would wait for their stores.
  for (std::size_t i = 1; i < size_field.length; ++i, size >>= 3) sum += '0' + (size & 7);
  put_octal(block, {checksum_field.offset, checksum_field.length - 1}, sum);
  block[checksum_field.offset + checksum_field.length - 2] = '\0';
}

std::optional<std::uint64_t> parse_octal(std::string_view field) {
  std::size_t i = 0;
  while (i < field.size() && field[i] == ' ') ++i;
  std::uint64_t value = 0;
  for (; i < field.size() && field[i] >= '0' && field[i] <= '7'; ++i) {
    value = (value * 8) + static_cast<std::uint64_t>(field[i] - '0');
  }
  if (i < field.size() && field[i] != ' ' && field[i] != '\0') return std::nullopt;
  return value;
}

std::optional<std::uint64_t> parse_size(std::string_view field) {
  if (field[0] != '\x80') return parse_octal(field);
  std::uint64_t value = 0;  // GNU's base 256
  for (const char c : field.substr(1)) {
    if (value >= max_size / 256) return std::nullopt;
    value = (value * 256) + static_cast<unsigned char>(c);
  }
  return value;
}

std::optional<std::uint64_t> parse_decimal(std::string_view text) {
  const std::optional<std::uint64_t> value = parse_unsigned(text);
  return value <= max_size ? value : std::nullopt;
}

}  // namespace

void write_header(std::byte* out, std::string_view name, std::uint64_t size) {
  const std::size_t bytes = header_bytes(size, name.size());
  if (bytes == block_bytes) {
    write_block(out, name, size, '0');
    return;
  }
  std::string records;
  const auto add = [&](const char* key, std::string_view value) {
    records.append(std::to_string(pax_record_bytes(value.size()))).append(key).append(value) +=
        '\n';
  };
  if (name.size() > max_name_bytes) add(" path=", name);
  if (size > max_ustar_size) add(" size=", std::to_string(size));
  std::memset(out, 0, bytes);
  write_block(out, "././@PaxHeader", records.size(), 'x');
  std::ranges::copy(as_bytes(records), out + block_bytes);
  write_block(out + bytes - block_bytes, name, size > max_ustar_size ? 0 : size, '0');
}

std::string_view link_of(Bytes block) { return until_nul(view(as_text(block), link_field)); }

std::uint64_t mode_of(Bytes block) {
  return parse_octal(view(as_text(block), mode_field)).value_or(0);
}

bool has_binary_size(Bytes block) { return view(as_text(block), size_field)[0] == '\x80'; }

[[gnu::flatten]] bool may_be_own_header(Bytes block) {
  return view(as_text(block), magic_field) == ustar_magic &&
         view(as_text(block), mtime_field).starts_with("00000000000");
}

std::string Header::path() const {
  return prefix.empty() ? std::string(name) : std::string(prefix) + '/' + std::string(name);
}

[[gnu::flatten]] std::optional<Header> parse_header(Bytes block_data) {
  assert(block_data.size() == block_bytes);
  const std::string_view block = as_text(block_data);
  const std::optional<std::uint64_t> stated = parse_octal(view(block, checksum_field));
  const std::optional<std::uint64_t> size = parse_size(view(block, size_field));
  if (!stated || !size || !is_checksum(*stated, block)) return std::nullopt;
  // GNU's magic differs in its sixth byte, and it keeps other data where ustar has the prefix.
  const bool has_prefix = view(block, magic_field).starts_with(ustar_magic.substr(0, 6));
  const char type = block[type_offset];
  return Header{.prefix = has_prefix ? until_nul(view(block, prefix_field)) : std::string_view(),
                .name = until_nul(view(block, name_field)),
                .size = *size,
                .type = type,
                .sparse_map_follows = type == 'S' && block[gnu_sparse_extended_offset] != 0};
}

bool parse_pax(std::string_view text, PaxRecords& records) {
  bool named_by_sparse_record = false;
  while (!text.empty() && text[0] != '\0') {
    const std::size_t space = text.find(' ');
    if (space == std::string_view::npos) return false;
    const std::optional<std::uint64_t> length = parse_decimal(text.substr(0, space));
    if (!length || *length < space + 3 || *length > text.size() || text[*length - 1] != '\n') {
      return false;
    }
    const std::string_view record = text.substr(space + 1, *length - space - 2);
    const std::size_t equals = record.find('=');
    if (equals == std::string_view::npos) return false;
    const std::string_view key = record.substr(0, equals);
    const std::string_view value = record.substr(equals + 1);
    records.sparse = records.sparse || key.starts_with("GNU.sparse.");
    if (key == "linkpath") records.link = value;
    if (key == "GNU.sparse.name") {
      records.path = value;
      named_by_sparse_record = true;
    } else if (key == "path" && !named_by_sparse_record) {
      records.path = value;
    } else if (key == "size") {
      records.size = parse_decimal(value);
      if (!records.size) return false;
    }
    text.remove_prefix(*length);
  }
  return true;
}

}  // namespace shard::tar
