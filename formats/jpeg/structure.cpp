// The marker parser behind parse_structure().
#include "formats/jpeg/structure.h"

#include <algorithm>
#include <optional>

#include "formats/common/bytes.h"

namespace shard::jpeg {
namespace {

using namespace std::string_view_literals;

constexpr std::uint8_t huffman_tables = 0xC4;
constexpr std::uint8_t arithmetic_tables = 0xCC;
constexpr std::uint8_t start_of_image = 0xD8;
constexpr std::uint8_t end_of_image = 0xD9;
constexpr std::uint8_t start_of_scan = 0xDA;
constexpr std::uint8_t quant_tables = 0xDB;
constexpr std::uint8_t line_count = 0xDC;
constexpr std::uint8_t restart_interval = 0xDD;
constexpr std::uint8_t jpeg_ls_frame = 0xF7;
constexpr std::size_t max_metadata_segments = 4096;

unsigned byte_at(std::string_view bytes, std::size_t at) {
  return static_cast<unsigned char>(bytes[at]);
}

bool is_restart(unsigned marker) { return (marker & 0xF8) == first_restart; }

/// The first FF from `at` on that a non-zero byte follows, or npos. Coded data has an FF and a zero
/// about every 200 bytes, which makes memchr slow.
std::size_t find_unstuffed_ff(std::string_view bytes, std::size_t at) {
  using Vector = std::uint8_t __attribute__((vector_size(16)));
  using Halves = std::array<std::uint64_t, 2>;
  for (; at + sizeof(Vector) < bytes.size(); at += sizeof(Vector)) {
    Vector here;
    Vector next;
    std::memcpy(&here, &bytes[at], sizeof here);
    std::memcpy(&next, &bytes[at + 1], sizeof next);
    const auto [low, high] = std::bit_cast<Halves>((here == 0xFF) & (next != 0));
    if ((low | high) != 0) {
      const int bit = low != 0 ? std::countr_zero(low) : 64 + std::countr_zero(high);
      return at + static_cast<std::size_t>(bit / 8);
    }
  }
  for (; at + 1 < bytes.size(); ++at) {
    if (bytes[at] == '\xff' && bytes[at + 1] != '\0') return at;
  }
  return std::string_view::npos;
}

class MarkerParser {
 public:
  explicit MarkerParser(std::string_view file) : rest_(file.substr(2)) {}

  Structure parse() {
    while (out_.scans.size() <= max_scans) {
      expect(skip_to_marker().empty());
      if (rest_.empty()) break;
      rest_.remove_prefix(rest_.find_first_not_of('\xff'));
      const auto marker = static_cast<std::uint8_t>(take(1)[0]);
      if (marker == end_of_image) {
        out_.has_end_marker = true;
        out_.trailing = rest_;
        break;
      }
      if (marker == start_of_image || marker == 1 || is_restart(marker)) {
        expect(false);
        continue;
      }
      const std::size_t length = big_endian(take(2));
      if (!expect(length >= 2)) continue;
      if (length - 2 > rest_.size()) break;
      take_segment(marker, take(length - 2));
    }
    expect(out_.has_end_marker);
    out_.is_complete = !finished_.empty() && std::ranges::all_of(finished_, [](std::uint64_t bits) {
      return bits == ~std::uint64_t{0};
    });
    return std::move(out_);
  }

 private:
  bool expect(bool holds) {
    out_.is_regular = out_.is_regular && holds;
    return holds;
  }

  std::string_view take(std::size_t bytes) {
    const std::string_view taken = rest_.substr(0, bytes);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  /// Returns the skipped bytes, which in a scan include restart markers. Stops at any fill bytes.
  std::string_view skip_to_marker(bool in_scan = false) {
    for (std::size_t at = find_unstuffed_ff(rest_, 0); at != std::string_view::npos;) {
      const std::size_t code = rest_.find_first_not_of('\xff', at);
      if (code == std::string_view::npos) break;
      const unsigned marker = byte_at(rest_, code);
      if (marker != 0 && !(in_scan && is_restart(marker))) return take(at);
      at = find_unstuffed_ff(rest_, code);
    }
    return take(rest_.size());
  }

  void take_segment(std::uint8_t marker, std::string_view payload) {
    expect(out_.scans.empty() || out_.coding == Coding::progressive);
    if (marker == huffman_tables) {
      take_huffman_tables(payload);
    } else if (marker == quant_tables) {
      take_quant_tables(payload);
    } else if (marker == restart_interval) {
      if (expect(payload.size() == 2)) restart_interval_ = big_endian(payload);
    } else if (marker == start_of_scan) {
      take_scan(payload);
    } else if ((marker & 0xF0) == 0xC0 && marker != arithmetic_tables && marker != 0xC8) {
      take_frame(marker, payload);
    } else if (expect((marker & 0xF0) == app0 || marker == comment)) {
      take_metadata(marker, payload);
    } else if (marker == line_count) {
      out_.has_line_count = true;
    } else if (marker == jpeg_ls_frame && out_.coding == Coding::none && out_.scans.empty()) {
      out_.coding = Coding::jpeg_ls;
    }
  }

  void take_metadata(std::uint8_t marker, std::string_view payload) {
    if (marker == app0 && payload.starts_with("JFIF\0"sv))
      expect(payload.starts_with("JFIF\0\1"sv));
    if (marker == app14 && payload.starts_with("Adobe") && payload.size() >= 12) {
      expect(byte_at(payload, 11) <= 1);  // the colour transforms that three components can have
    }
    if (out_.metadata.size() < max_metadata_segments) out_.metadata.push_back({marker, payload});
  }

  void take_frame(std::uint8_t marker, std::string_view payload) {
    if (!expect(out_.coding == Coding::none && payload.size() > 6 &&
                payload.size() == 6 + (3 * byte_at(payload, 5)))) {
      return;
    }
    const unsigned process = marker & 7U;
    out_.arithmetic = (marker & 8) != 0;
    out_.coding = process == 2 ? Coding::progressive : Coding::sequential;
    if (process > 2 || byte_at(payload, 0) == 12) out_.coding = Coding::unusual;
    out_.height = big_endian(payload.substr(1, 2));
    out_.width = big_endian(payload.substr(3, 2));
    expect(byte_at(payload, 0) == 8 && std::min(out_.width, out_.height) > 0 &&
           std::max(out_.width, out_.height) <= 65500);
    for (std::size_t at = 6; at < payload.size(); at += 3) {
      const unsigned sampling = byte_at(payload, at + 1);
      out_.components.push_back({static_cast<std::uint8_t>(payload[at]), sampling >> 4,
                                 sampling & 15, byte_at(payload, at + 2)});
    }
    finished_.resize(out_.components.size());
    if (out_.coding == Coding::progressive) lowest_bits_.resize(out_.components.size());
  }

  void take_quant_tables(std::string_view payload) {
    while (!payload.empty()) {
      const unsigned kind = byte_at(payload, 0);
      const std::size_t bytes = 1 + (kind < 16 ? 64 : 128);
      if (!expect((kind & ~0x13U) == 0 && bytes <= payload.size())) return;
      quant_tables_.at(kind & 3) = payload.substr(1, bytes - 1);
      payload.remove_prefix(bytes);
    }
  }

  void take_huffman_tables(std::string_view payload) {
    while (!payload.empty()) {
      if (!expect(payload.size() > 16)) return;
      const unsigned kind = byte_at(payload, 0);
      std::size_t symbols = 0;
      for (std::size_t length = 1; length <= 16; ++length) symbols += byte_at(payload, length);
      if (!expect((kind & ~0x13U) == 0 && symbols <= 256 && 17 + symbols <= payload.size())) return;
      tables_.at(kind >> 4).at(kind & 3) = payload.substr(1, 16 + symbols);
      payload.remove_prefix(17 + symbols);
    }
  }

  void take_scan(std::string_view payload) {
    Scan& scan = out_.scans.emplace_back();
    scan.restart_interval = restart_interval_;
    scan.data = skip_to_marker(true);
    if (!expect(payload.size() > 4 && payload.size() == 4 + (2 * byte_at(payload, 0)))) return;
    const std::string_view band = payload.substr(payload.size() - 3);
    const bool progressive = out_.coding == Coding::progressive;
    expect(progressive || band == "\0\x3f\0"sv);
    scan.first_coefficient = progressive ? std::min(byte_at(band, 0), 63U) : 0;
    scan.last_coefficient = progressive ? std::min(byte_at(band, 1), 63U) : 63;
    scan.refines = progressive && byte_at(band, 2) >= 16;
    scan.lowest_bit = progressive ? byte_at(band, 2) & 15 : 0;
    const std::uint64_t coefficients = (~std::uint64_t{0} << scan.first_coefficient) &
                                       (~std::uint64_t{0} >> (63 - scan.last_coefficient));

    for (std::size_t at = 1; at + 3 < payload.size(); at += 2) {
      const std::size_t number = find_component(scan, byte_at(payload, at));
      const unsigned tables = byte_at(payload, at + 1);
      if (!expect(number < out_.components.size())) return;
      const unsigned quant_table = out_.components[number].quant_table;
      const std::string_view quantisers = quant_tables_.at(quant_table & 3);
      expect((tables & ~0x33U) == 0 && quant_table < 4 && !quantisers.empty());
      scan.components.push_back(
          {number, tables_[0].at((tables >> 4) & 3), tables_[1].at(tables & 3), quantisers});
      if (scan.lowest_bit == 0) finished_[number] |= coefficients;
    }
    if (progressive) check_progression(scan, band);
  }

  /// A component starts with its DC coefficient. Each coefficient has one first scan, and every
  /// later scan adds the next bit.
  void check_progression(const Scan& scan, std::string_view band) {
    constexpr unsigned max_lowest_bit = 13;
    const unsigned first = byte_at(band, 0);
    const unsigned last = byte_at(band, 1);
    const unsigned previous_bit = byte_at(band, 2) >> 4;
    if (!expect(first == 0 ? last == 0
                           : first <= last && last < 64 && scan.components.size() == 1)) {
      return;
    }
    expect(scan.lowest_bit <= max_lowest_bit &&
           (!scan.refines || previous_bit == scan.lowest_bit + 1));
    for (const ScanComponent& component : scan.components) {
      LowestBits& bits = lowest_bits_[component.number];
      expect(first == 0 || bits[0].has_value());
      for (unsigned i = first; i <= last; ++i) {
        expect(scan.refines ? bits.at(i) == previous_bit : !bits.at(i).has_value());
        bits.at(i) = static_cast<std::uint8_t>(scan.lowest_bit);
      }
    }
  }

  /// Some writers give several components the same id. libjpeg then uses them in order.
  std::size_t find_component(const Scan& scan, unsigned id) {
    std::size_t number = 0;
    for (; number < out_.components.size(); ++number) {
      if (out_.components[number].id != id) continue;
      if (expect(std::ranges::count(scan.components, number, &ScanComponent::number) == 0)) break;
    }
    return number;
  }

  std::string_view rest_;
  Structure out_;
  std::array<std::array<HuffmanTable, 4>, 2> tables_;
  std::array<std::string_view, 4> quant_tables_;
  unsigned restart_interval_ = 0;
  std::vector<std::uint64_t> finished_;  ///< Per component: a bit per complete coefficient.
  /// For each coefficient of a component, the lowest bit that the scans have brought so far.
  using LowestBits = std::array<std::optional<std::uint8_t>, 64>;
  std::vector<LowestBits> lowest_bits_;
};

}  // namespace

Structure parse_structure(std::string_view file) { return MarkerParser(file).parse(); }

bool is_grey_or_ycbcr(const Structure& structure) {
  const std::vector<FrameComponent>& components = structure.components;
  if (components.size() != 3) return components.size() == 1;
  const auto adobe = std::ranges::find_if(structure.metadata, [](const Segment& segment) {
    return segment.marker == app14 && segment.payload.starts_with("Adobe");
  });
  if (adobe != structure.metadata.end() && adobe->payload.size() >= 12 && adobe->payload[11] == 0)
    return false;
  return components[0].id != 'R';
}

bool zeros_could_be_data(const Structure& structure, const Scan& scan) {
  // A gradient repeats its few lowest coefficients, and their refining bits, from block to block.
  constexpr unsigned min_significant_band = 5;
  if (structure.arithmetic || scan.refines ||
      scan.last_coefficient + 1 < scan.first_coefficient + min_significant_band) {
    return true;
  }
  // The first symbol has the code of all zeros. Its low half is the size of its coefficient.
  return std::ranges::all_of(scan.components, [](const ScanComponent& component) {
    return component.ac.size() > 16 && (component.ac[16] & 15) == 0;
  });
}

}  // namespace shard::jpeg
