// Differential tests of the PNG decoder against libpng, and of its inflater against zlib.
#include <zlib.h>

#include <map>
#include <random>

#include "../fuzz/png_oracle.h"
#include "formats/common/bytes.h"
#include "formats/png/chunks.h"
#include "support/catch.h"
#include "support/cpu_version.h"

namespace shard::test {
namespace {

struct PngKind {
  char colour;
  unsigned channels;
  unsigned bits;
};

constexpr auto png_kinds = std::to_array<PngKind>({{0, 1, 1},
                                                   {0, 1, 2},
                                                   {0, 1, 4},
                                                   {0, 1, 8},
                                                   {0, 1, 16},
                                                   {2, 3, 8},
                                                   {2, 3, 16},
                                                   {3, 1, 1},
                                                   {3, 1, 2},
                                                   {3, 1, 4},
                                                   {3, 1, 8},
                                                   {4, 2, 8},
                                                   {4, 2, 16},
                                                   {6, 4, 8},
                                                   {6, 4, 16}});

/// Bytes with runs, repeats at any distance, and values that are mostly small but may be any.
std::string compressible_bytes(std::size_t size, std::mt19937& random) {
  const std::size_t literals_per_match = std::size_t{1} << (random() % 7);
  const unsigned spread = 1 + static_cast<unsigned>(random() % 7);
  std::string bytes;
  while (bytes.size() < size) {
    if (bytes.empty() || random() % (1 + literals_per_match) != 0) {
      const auto rarity = static_cast<unsigned>(std::countr_zero(random() | 0x4000));
      bytes += static_cast<char>(random() % ((1 + rarity) << spread));
      continue;
    }
    const std::size_t reach = std::size_t{2} << (random() % 15);
    const std::size_t distance = 1 + (random() % std::min(reach, bytes.size()));
    for (std::size_t left = 3 + (random() % (random() % 8 == 0 ? 600 : 9)); left > 0; --left)
      bytes += bytes[bytes.size() - distance];
  }
  return bytes.substr(0, size);
}

/// Compresses with any level, strategy and window, and changes the first two on the way.
std::string deflated_anyhow(std::string bytes, std::mt19937& random) {
  const auto below = [&](unsigned limit) { return static_cast<int>(random() % limit); };
  std::string packed((2 * bytes.size()) + 1000, '\0');
  z_stream stream{};
  deflateInit2(&stream, 6, Z_DEFLATED, below(2) == 0 ? 15 : 9 + below(7), 1 + below(9), 0);
  stream.next_in = reinterpret_cast<Bytef*>(bytes.data());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  for (std::size_t parts = 1 + (random() % 3); parts > 0; --parts) {
    const int level = below(7);
    deflateParams(&stream, level, below(5));
    stream.avail_in = static_cast<uInt>((bytes.size() - stream.total_in) / parts);
    deflate(&stream, parts == 1 ? Z_FINISH : below(2) == 0 ? Z_SYNC_FLUSH : Z_BLOCK);
  }
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

/// The parts of a PNG, which a test may spoil before it joins them.
struct PngParts {
  PngParts(PngKind kind, std::uint32_t width, std::uint32_t height, bool is_interlaced,
           std::mt19937& random) {
    put_big_endian(header, width);
    put_big_endian(header, height);
    header += {static_cast<char>(kind.bits), kind.colour, 0, 0, is_interlaced ? '\1' : '\0'};
    if (kind.colour == 3)
      palette = compressible_bytes(3 * (1 + (random() % (1U << kind.bits))), random);
    if (kind.colour < 4 && random() % 2 == 0) {
      transparency = kind.colour == 3
                         ? compressible_bytes(1 + (random() % (palette.size() / 3)), random)
                         : std::string(std::size_t{2} * kind.channels, '\0');
      transparency.back() = static_cast<char>(random() % 2);
    }
    // The first column and row, and the steps between them.
    using Passes = std::vector<std::array<unsigned, 4>>;
    const Passes adam7{{0, 0, 8, 8}, {4, 0, 8, 8}, {0, 4, 4, 8}, {2, 0, 4, 4},
                       {0, 2, 2, 4}, {1, 0, 2, 2}, {0, 1, 1, 2}};
    for (const auto& [x, y, across, down] : is_interlaced ? adam7 : Passes{{0, 0, 1, 1}}) {
      if (x >= width || y >= height) continue;
      add_rows(divide_up(divide_up(width - x, across) * kind.channels * kind.bits, 8),
               divide_up(height - y, down), random);
    }
  }

  void add_rows(std::size_t bytes, std::size_t count, std::mt19937& random) {
    std::string pass = compressible_bytes((1 + bytes) * count, random);
    const bool is_vertical = random() % 4 == 0;
    for (std::size_t y = 0; y < count; ++y)
      pass[y * (1 + bytes)] = static_cast<char>(is_vertical ? 2 * (random() % 2) : random() % 5);
    rows += pass;
  }

  /// With the stream split over IDATs, some of them empty.
  [[nodiscard]] std::vector<std::string> chunks(std::string_view stream,
                                                std::mt19937& random) const {
    std::vector<std::string> all{encode_png_chunk("IHDR", header), encode_png_chunk("tEXt", "a")};
    if (!palette.empty()) all.push_back(encode_png_chunk("PLTE", palette));
    if (!transparency.empty()) all.push_back(encode_png_chunk("tRNS", transparency));
    const std::size_t most = 2 + (stream.size() >> (random() % 6));
    while (!stream.empty()) {
      const std::string_view data = stream.substr(0, random() % most);
      all.push_back(encode_png_chunk("IDAT", data));
      stream.remove_prefix(data.size());
    }
    all.push_back(encode_png_chunk("IEND", ""));
    return all;
  }

  [[nodiscard]] std::string file(std::mt19937& random) const {
    return joined_png(chunks(deflated_anyhow(rows, random), random));
  }

  static std::string joined_png(const std::vector<std::string>& chunks) {
    std::string file = "\x89PNG\r\n\x1a\n";
    for (const std::string& chunk : chunks) file += chunk;
    return file;
  }

  std::string header;
  std::string palette;
  std::string transparency;
  std::string rows;
};

/// Half of all changes fall among the first bytes, where a stream has its Huffman codes.
void spoil_bytes(std::string& bytes, std::mt19937& random) {
  if (bytes.empty() || random() % 8 == 0) {
    bytes.append(1 + (random() % 6), static_cast<char>(random() % 2));
    return;
  }
  const std::size_t reach = random() % 2 == 0 ? 40 : bytes.size();
  const std::size_t at = random() % std::min(reach, bytes.size());
  if (random() % 8 == 0) {
    bytes.erase(at, 1 + (random() % 3));
  } else {
    bytes[at] = static_cast<char>(bytes[at] ^ (1 << (random() % 8)));
  }
}

std::string spoilt_png(PngParts parts, std::mt19937& random) {
  const std::size_t choice = random() % 10;
  const std::array targets{&parts.header, &parts.palette, &parts.transparency, &parts.rows};
  if (choice < targets.size()) spoil_bytes(*targets[choice], random);
  std::string stream = deflated_anyhow(parts.rows, random);
  if (choice > 5) spoil_bytes(stream, random);
  std::vector<std::string> chunks = parts.chunks(stream, random);
  const std::size_t from = random() % chunks.size();
  const std::size_t to = random() % chunks.size();
  if (choice == 4) std::swap(chunks[from], chunks[to]);
  if (choice == 5) chunks[to] = random() % 2 == 0 ? chunks[from] + chunks[to] : "";
  return PngParts::joined_png(chunks);
}

TEST_CASE("every kind of PNG is accepted, and decodes to libpng's pixels", "[png]") {
  const CpuVersion version(GENERATE(false, true));
  std::mt19937 random(1);
  constexpr auto sizes = std::to_array<std::array<std::uint32_t, 2>>(
      {{1, 1}, {1, 40}, {40, 1}, {3, 5}, {16, 16}, {17, 17}, {31, 33}, {49, 48}, {300, 70}});
  for (const PngKind kind : png_kinds) {
    for (const auto& size : sizes) {
      for (const bool is_interlaced : {false, true}) {
        CAPTURE(int{kind.colour}, kind.bits, size, is_interlaced);
        const std::string file =
            PngParts(kind, size[0], size[1], is_interlaced, random).file(random);
        REQUIRE(png_validator_accepts(file));
        REQUIRE(png_agrees_with_libpng(file));
      }
    }
  }
}

TEST_CASE("a PNG's rows may be longer than the inflater's window", "[png]") {
  std::mt19937 random(2);
  const std::uint32_t width = GENERATE(16384U, 50000U);
  PngParts parts({6, 4, 8}, width, 2, false, random);
  const std::string file = parts.file(random);
  CHECK(png_validator_accepts(file));
  CHECK(png_agrees_with_libpng(file));
  parts.rows[parts.rows.size() / 2] = 5;  // the second row's filter
  CHECK_FALSE(png_validator_accepts(parts.file(random)));
}

TEST_CASE("the PNG decoder never accepts what libpng finds damaged", "[png]") {
  std::mt19937 random(3);
  int accepted = 0;
  constexpr int rounds = 6000;
  for (int round = 0; round < rounds; ++round) {
    CAPTURE(round);
    const auto width = static_cast<std::uint32_t>(1 + (random() % 24));
    const auto height = static_cast<std::uint32_t>(1 + (random() % 24));
    const PngParts parts(png_kinds[random() % png_kinds.size()], width, height, round % 3 == 0,
                         random);
    const std::string file = spoilt_png(parts, random);
    REQUIRE(png_accepts_no_more_than_libpng(file));
    accepted += png_validator_accepts(with_right_adler(file)) ? 1 : 0;
  }
  // Both verdicts must be common, or the comparison shows little.
  CHECK(accepted > rounds / 10);
  CHECK(accepted < rounds / 2);
}

TEST_CASE("the inflater gives zlib's output for long streams", "[png]") {
  const CpuVersion version(GENERATE(false, true));
  std::mt19937 random(4);
  for (int round = 0; round < 24; ++round) {
    CAPTURE(round);
    const std::string bytes = compressible_bytes(random() % 400'000, random);
    const std::string stream = deflated_anyhow(bytes, random);
    REQUIRE((inflater_output(stream, bytes.size()) == bytes));
    CHECK_FALSE(inflater_output(stream + '\0', bytes.size()).has_value());
    CHECK_FALSE(
        inflater_output(stream.substr(0, random() % stream.size()), bytes.size()).has_value());
  }
}

/// Writes a zlib stream of one block with the given code lengths, which may break the rules.
class CodedBlock {
 public:
  using Lengths = std::map<unsigned, unsigned>;

  CodedBlock(Lengths literals, Lengths distances, unsigned window_bits = 15)
      : literals_(std::move(literals)), distances_(std::move(distances)) {
    const unsigned method = 8 | ((window_bits - 8) << 4);
    bits(method, 8).bits(31 - ((method << 8) % 31), 8).bits(1, 1).bits(2, 2);
    const unsigned literal_count = std::max(257U, literals_.rbegin()->first + 1);
    const unsigned distance_count = distances_.empty() ? 1 : distances_.rbegin()->first + 1;
    bits(literal_count - 257, 5).bits(distance_count - 1, 5).bits(15, 4);
    // Each length has a code of four bits, and nothing is repeated.
    for (int i = 0; i < 19; ++i) bits(i < 3 ? 0 : 4, 3);
    for (unsigned i = 0; i < literal_count; ++i) code(literals_[i], 4);
    for (unsigned i = 0; i < distance_count; ++i) code(distances_[i], 4);
  }

  CodedBlock& bits(unsigned value, unsigned count) {
    for (unsigned i = 0; i < count; ++i, ++size_) {
      if (size_ % 8 == 0) stream_ += '\0';
      if (((value >> i) & 1) != 0)
        stream_.back() = static_cast<char>(stream_.back() | (1 << (size_ % 8)));
    }
    return *this;
  }
  CodedBlock& literal(unsigned symbol) { return coded(literals_, symbol); }
  CodedBlock& distance(unsigned symbol) { return coded(distances_, symbol); }

  /// Ends the block. Returns whether the inflater turns it into `count` times the letter a.
  bool inflates_to(std::size_t count) {
    const std::string expected(count, 'a');
    std::string stream = literal(256).stream_;
    const uLong adler = adler32_z(1, reinterpret_cast<const Bytef*>(expected.data()), count);
    put_big_endian(stream, static_cast<std::uint32_t>(adler));
    const std::optional<std::string> output = inflater_output(stream, 1 << 20);
    CHECK((!output || zlib_output(stream, 1 << 20) == output));
    return output == expected;
  }

 private:
  CodedBlock& code(unsigned value, unsigned length) {
    while (length-- > 0) bits(value >> length, 1);
    return *this;
  }

  CodedBlock& coded(Lengths& lengths, unsigned symbol) {
    const unsigned own = lengths[symbol];
    unsigned value = 0;
    for (const auto& [other, length] : lengths) {
      if (length > 0 && std::pair(length, other) < std::pair(own, symbol))
        value += 1U << (own - length);
    }
    return code(value, own);
  }

  Lengths literals_;
  Lengths distances_;
  std::string stream_;
  std::size_t size_ = 0;
};

TEST_CASE("the inflater has zlib's rules for Huffman codes and distances", "[png]") {
  const CodedBlock::Lengths complete{{'a', 1}, {256, 2}, {285, 2}};
  CHECK(CodedBlock(complete, {}).literal('a').inflates_to(1));
  CHECK(CodedBlock({{256, 1}}, {}).inflates_to(0));
  CHECK(CodedBlock(complete, {{0, 1}}).literal('a').literal(285).distance(0).inflates_to(259));

  SECTION("incomplete and over-subscribed codes, even where no symbol suffers") {
    CHECK_FALSE(CodedBlock({{'a', 1}, {256, 2}}, {}).literal('a').inflates_to(1));
    CHECK_FALSE(CodedBlock({{'a', 1}, {256, 1}, {257, 15}}, {}).literal('a').inflates_to(1));
    CHECK_FALSE(CodedBlock(complete, {{0, 2}}).literal('a').inflates_to(1));
    CHECK_FALSE(CodedBlock(complete, {{0, 1}, {1, 2}}).literal('a').inflates_to(1));
    CHECK_FALSE(CodedBlock(complete, {{0, 1}, {1, 1}, {2, 1}}).literal('a').inflates_to(1));
  }
  SECTION("symbols that deflate does not have, even if they are not used") {
    CHECK_FALSE(CodedBlock({{'a', 1}, {256, 2}, {286, 2}}, {}).literal('a').inflates_to(1));
    CHECK_FALSE(CodedBlock(complete, {{0, 1}, {30, 1}}).literal('a').inflates_to(1));
  }
  SECTION("distances without a code, or before the start") {
    CHECK_FALSE(
        CodedBlock(complete, {{0, 1}}).literal('a').literal(285).bits(1, 1).inflates_to(259));
    CHECK_FALSE(
        CodedBlock(complete, {{1, 1}}).literal('a').literal(285).distance(1).inflates_to(259));
  }
  SECTION("distances beyond the declared window") {
    const unsigned window_bits = GENERATE(8U, 9U);
    CodedBlock block(complete, {{0, 1}, {16, 1}}, window_bits);
    block.literal('a').literal(285).distance(0).literal(285).distance(16).bits(0, 7);  // 257
    CHECK(block.inflates_to(517) == (window_bits == 9));
  }
  SECTION("the longest codes") {
    CodedBlock::Lengths literals{{'a', 15}, {256, 14}, {284, 15}};
    CodedBlock::Lengths distances{{0, 15}, {1, 15}, {29, 14}};
    for (unsigned length = 1; length < 14; ++length)
      literals[length] = distances[length + 1] = length;
    CodedBlock block(literals, distances);
    CHECK(block.literal('a').literal(284).bits(30, 5).distance(0).literal('a').inflates_to(259));
  }
}

}  // namespace
}  // namespace shard::test
