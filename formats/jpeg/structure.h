// jpeg::Structure: a JPEG file's markers, parsed without decoding and tolerant of damage.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace shard::jpeg {

inline constexpr std::size_t max_scans = 500;

inline constexpr std::uint8_t app0 = 0xE0;
inline constexpr std::uint8_t app1 = 0xE1;
inline constexpr std::uint8_t app2 = 0xE2;
inline constexpr std::uint8_t app14 = 0xEE;
inline constexpr std::uint8_t comment = 0xFE;
inline constexpr std::uint8_t first_restart = 0xD0;

enum class Coding : std::uint8_t {
  none,  ///< There is no frame header.
  sequential,
  progressive,
  unusual,  ///< Lossless, hierarchical, or not of 8 bits.
  jpeg_ls,
};

struct FrameComponent {
  std::uint8_t id = 0;
  unsigned horizontal = 1;  ///< Blocks in each MCU.
  unsigned vertical = 1;
  unsigned quant_table = 0;
};

/// The counts of codes of 1 to 16 bits, then the symbols. Empty if the table was never defined.
using HuffmanTable = std::string_view;

struct ScanComponent {
  std::size_t number = 0;  ///< Index into the frame's components.
  HuffmanTable dc;
  HuffmanTable ac;
  std::string_view quantisers;  ///< 64 numbers of one or two bytes each, along the zigzag.
};

struct Scan {
  std::vector<ScanComponent> components;
  unsigned first_coefficient = 0;
  unsigned last_coefficient = 0;
  bool refines = false;  ///< It adds a bit to coefficients that an earlier scan began.
  unsigned lowest_bit =
      0;  ///< The bits of each coefficient below this one are left to later scans.
  unsigned restart_interval = 0;
  std::string_view data;  ///< Up to the next marker that is no restart, or the end of the file.
};

struct Segment {
  std::uint8_t marker = 0;
  std::string_view payload;
};

/// All string_views point into the file.
struct Structure {
  Coding coding = Coding::none;
  bool arithmetic = false;
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  std::vector<FrameComponent> components;
  std::vector<Segment> metadata;  ///< Application segments and comments.
  std::vector<Scan> scans;        ///< Parsing stops at one more than max_scans.

  bool has_line_count = false;  ///< A DNL marker states the height.
  bool has_end_marker = false;
  std::string_view trailing;  ///< What follows that marker.
  bool is_complete = false;   ///< Whether the scans bring every bit of every coefficient.
  /// Whether libjpeg accepts the kind, position and form of every marker without a warning.
  /// Only a progressive file can be regular with more than one scan.
  bool is_regular = true;
};

/// `file` must begin with the start marker.
Structure parse_structure(std::string_view file);

/// Whether its components are Y, or Y, Cb and Cr, by the rules that libjpeg applies.
bool is_grey_or_ycbcr(const Structure& structure);

/// Whether a long run of zero bytes in the scan could be real image data. It can in a flat area, if
/// end-of-block has the all-zero code. Otherwise the zeros would decode to blocks whose
/// coefficients all have the same negative value.
bool zeros_could_be_data(const Structure& structure, const Scan& scan);

}  // namespace shard::jpeg
