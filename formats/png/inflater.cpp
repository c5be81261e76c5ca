// Inflates RFC 1950 and RFC 1951 streams. The input is copied to a padded buffer and the output
// goes to a padded window, so the hot loop checks its bounds only once for several symbols.
#include "formats/png/inflater.h"

#include <isa-l/igzip_lib.h>

#include <algorithm>

#include "formats/common/bytes.h"
#include "formats/png/chunks.h"
#include "formats/png/inflate_loop.h"

namespace shard::png {
namespace {

constexpr std::size_t window_bytes = 32 << 10;
constexpr std::size_t output_capacity = 128 << 10;
constexpr std::size_t input_capacity = 16 << 10;
/// More than the longest block header, so that reading one needs no checks.
constexpr std::size_t input_margin = 640;

constexpr std::size_t end_of_block_code = 256;
constexpr std::size_t max_literal_codes = 286;
constexpr std::size_t max_distance_codes = 30;
/// The fixed codes have two more symbols each, which must not occur.
constexpr std::size_t fixed_literal_codes = 288;
constexpr std::size_t fixed_distance_codes = 32;

/// The codes of lengths and distances come in groups, each with one more extra bit.
constexpr DeflateSymbol grouped_symbol(std::uint32_t code, std::uint32_t group,
                                       std::uint32_t least) {
  if (code < group) return DeflateSymbol::ranged(least + code, 0);
  const std::uint32_t extra_bits = (code / group) - 1;
  return DeflateSymbol::ranged(least + ((group + (code % group)) << extra_bits), extra_bits);
}

constexpr auto literal_meanings = [] {
  std::array<DeflateSymbol, fixed_literal_codes> meanings{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) meanings[byte] = DeflateSymbol::literal(byte);
  meanings[end_of_block_code] = {DeflateSymbol::end_of_block};
  for (std::uint32_t code = 0; code < 28; ++code) meanings[257 + code] = grouped_symbol(code, 4, 3);
  meanings[285] = DeflateSymbol::ranged(258, 0);
  meanings[286] = meanings[287] = {DeflateSymbol::invalid};
  return meanings;
}();

/// The values are the symbols themselves.
constexpr auto code_length_meanings = [] {
  std::array<DeflateSymbol, 19> meanings{};
  for (std::uint32_t code = 0; code < meanings.size(); ++code)
    meanings[code] = DeflateSymbol::ranged(code, 0);
  return meanings;
}();

constexpr auto fixed_code_lengths = [] {
  std::array<std::uint8_t, fixed_literal_codes + fixed_distance_codes> lengths{};
  for (std::size_t i = 0; i < lengths.size(); ++i)
    lengths[i] = i < 144 ? 8 : i < 256 ? 9 : i < 280 ? 7 : i < fixed_literal_codes ? 8 : 5;
  return lengths;
}();

void require_of_stream(bool condition) {
  if (!condition) throw FormatError("the zlib stream is not valid");
}

}  // namespace

struct Inflater::Memory {
  HuffmanTable literals;  ///< And lengths.
  HuffmanTable distances;
  std::array<DeflateSymbol, fixed_distance_codes> distance_meanings;
  std::array<std::uint8_t, input_capacity + input_margin> input;
  std::array<std::uint8_t, output_capacity + max_output_overrun> output;
};

void Inflater::FreeMemory::operator()(Memory* memory) const { delete memory; }

Inflater::Inflater(std::string_view chunks)
    : memory_(new Memory), chunks_(chunks), coded_bits_(8 * chunks.size()) {
  top_up();
  const std::uint32_t method = take(8);
  const std::uint32_t flags = take(8);
  const std::uint32_t window_bits = 8 + (method >> 4);
  const bool has_dictionary = (flags & 32) != 0;
  require_of_stream((method & 15) == 8 && window_bits <= 15 && !has_dictionary &&
                    ((method << 8) | flags) % 31 == 0);
  // The first 2n codes are the distances up to 2^n.
  for (std::uint32_t code = 0; code < fixed_distance_codes; ++code) {
    memory_->distance_meanings[code] =
        code < 2 * window_bits ? grouped_symbol(code, 2, 1) : DeflateSymbol{DeflateSymbol::invalid};
  }
}

std::span<const std::uint8_t> Inflater::next() {
  if (state_ == State::ended) return {};
  std::uint8_t* const output = memory_->output.data();
  if (output_bytes_ > window_bytes) {
    std::memmove(output, output + output_bytes_ - window_bytes, window_bytes);
    output_bytes_ = window_bytes;
  }
  const std::size_t start = output_bytes_;
  while (output_bytes_ < output_capacity && state_ != State::ended) {
    top_up();
    if (state_ == State::coded_block) {
      decode_coded();
    } else if (state_ == State::stored_block) {
      copy_stored();
    } else if (is_last_block_) {
      state_ = State::ended;
    } else {
      start_block();
    }
  }
  adler_ = isal_adler32(adler_, output + start, output_bytes_ - start);
  if (state_ == State::ended) check_end();
  return {output + start, output_bytes_ - start};
}

/// Leaves at least `input_margin` bytes to read. Zeros stand in for those past the end.
void Inflater::top_up() {
  require_of_stream(input_bit_ <= 8 * input_bytes_);
  const std::size_t used = input_bit_ / 8;
  if (input_bytes_ - used >= input_margin ||
      (chunk_.empty() && chunks_.empty() && input_bytes_ > 0))
    return;
  std::uint8_t* const input = memory_->input.data();
  input_bytes_ -= used;
  input_bit_ %= 8;
  std::memmove(input, input + used, input_bytes_);
  while (input_bytes_ < input_capacity && !(chunk_.empty() && chunks_.empty())) {
    if (chunk_.empty()) chunk_ = take_png_chunk(chunks_).value().data;
    const std::size_t count =
        chunk_.copy(reinterpret_cast<char*>(input + input_bytes_), input_capacity - input_bytes_);
    chunk_.remove_prefix(count);
    input_bytes_ += count;
  }
  std::memset(input + input_bytes_, 0, input_margin);
}

std::uint64_t Inflater::peek() const {
  return load<std::uint64_t>(&memory_->input[input_bit_ / 8]) >> (input_bit_ % 8);
}

std::uint32_t Inflater::take(unsigned count) {
  const auto value = static_cast<std::uint32_t>(peek() & ((std::uint64_t{1} << count) - 1));
  input_bit_ += count;
  return value;
}

void Inflater::start_block() {
  is_last_block_ = take(1) != 0;
  const std::uint32_t type = take(2);
  require_of_stream(type != 3);
  state_ = type == 0 ? State::stored_block : State::coded_block;
  if (type == 0) {
    input_bit_ = round_up(input_bit_, 8);
    stored_bytes_left_ = take(16);
    require_of_stream((stored_bytes_left_ ^ take(16)) == 0xFFFF);
  } else if (type == 1) {
    if (!has_fixed_tables_) build_tables(fixed_code_lengths, fixed_literal_codes);
    has_fixed_tables_ = true;
  } else {
    const std::size_t literal_count = 257 + take(5);
    const std::size_t distance_count = 1 + take(5);
    require_of_stream(literal_count <= max_literal_codes && distance_count <= max_distance_codes);
    std::array<std::uint8_t, max_literal_codes + max_distance_codes> storage{};
    const auto lengths = std::span(storage).first(literal_count + distance_count);
    read_code_lengths(lengths, 4 + take(4));
    require_of_stream(lengths[end_of_block_code] != 0);
    build_tables(lengths, literal_count);
    has_fixed_tables_ = false;
  }
}

/// The lengths have a Huffman code of their own, of which `stored_count` lengths come first.
void Inflater::read_code_lengths(std::span<std::uint8_t> lengths, unsigned stored_count) {
  constexpr auto order = std::to_array<std::uint8_t>(
      {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15});
  std::array<std::uint8_t, order.size()> own_lengths{};
  for (unsigned i = 0; i < stored_count; ++i)
    own_lengths[order[i]] = static_cast<std::uint8_t>(take(3));
  // zlib wants this code to be complete, so a single symbol is not enough.
  require_of_stream(std::ranges::count(own_lengths, 0) + 1 < std::ssize(own_lengths));
  HuffmanTable& table = memory_->distances;
  table.build(own_lengths, code_length_meanings, 7);
  for (std::size_t at = 0; at < lengths.size();) {
    const DeflateSymbol symbol = table.entries()[peek() & table.mask()];
    input_bit_ += symbol.bits();
    const std::size_t value = symbol.value(0);
    if (value < 16) {
      lengths[at++] = static_cast<std::uint8_t>(value);
      continue;
    }
    const std::size_t count = value == 16 ? 3 + take(2) : value == 17 ? 3 + take(3) : 11 + take(7);
    require_of_stream(count <= lengths.size() - at && (value != 16 || at > 0));
    if (value == 16) std::fill_n(&lengths[at], count, lengths[at - 1]);
    at += count;
  }
}

void Inflater::build_tables(std::span<const std::uint8_t> lengths, std::size_t literal_count) {
  // A large table pays only for a large block.
  unsigned bits = 9;
  while (bits < HuffmanTable::max_index_bits && (coded_bits_ >> bits) >= 32) ++bits;
  coded_bits_ = 0;
  memory_->literals.build(lengths.first(literal_count), literal_meanings, bits);
  memory_->distances.build(lengths.subspan(literal_count), memory_->distance_meanings, bits - 3);
}

void Inflater::copy_stored() {
  const std::size_t available = input_bytes_ - (input_bit_ / 8);
  require_of_stream(available > 0);
  const std::size_t count =
      std::min({stored_bytes_left_, available, output_capacity - output_bytes_});
  std::memcpy(&memory_->output[output_bytes_], &memory_->input[input_bit_ / 8], count);
  input_bit_ += 8 * count;
  output_bytes_ += count;
  stored_bytes_left_ -= count;
  if (stored_bytes_left_ == 0) state_ = State::between_blocks;
}

void Inflater::decode_coded() {
  const bool has_all_input = chunk_.empty() && chunks_.empty();
  InflateCursor cursor{
      .input = memory_->input.data(),
      .input_bit = input_bit_,
      .input_limit = has_all_input ? input_bytes_ : input_bytes_ - max_input_overrun,
      .output = memory_->output.data(),
      .output_bytes = output_bytes_,
      .output_limit = output_capacity};
  const DeflateSymbol::SymbolKind stop =
      dispatch<inflate_symbols>(memory_->literals, memory_->distances, cursor);
  require_of_stream(stop != DeflateSymbol::invalid);
  if (stop == DeflateSymbol::end_of_block) state_ = State::between_blocks;
  coded_bits_ += cursor.input_bit - input_bit_;
  input_bit_ = cursor.input_bit;
  output_bytes_ = cursor.output_bytes;
}

void Inflater::check_end() {
  input_bit_ = round_up(input_bit_, 8);
  require_of_stream(__builtin_bswap32(take(32)) == adler_ && input_bit_ == 8 * input_bytes_);
}

}  // namespace shard::png
