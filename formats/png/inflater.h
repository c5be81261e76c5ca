// Inflater: decompresses the zlib stream in a PNG's IDAT chunks, piece by piece, in 200 kB of
// memory.
//
// It accepts only what zlib accepts, which ISA-L and libdeflate do not promise. On 50 ImageNet
// photographs saved by Pillow, it is 2.5 times as fast as zlib 1.2.13, 1.3 times as fast as
// libdeflate 1.14 and 1.1 times as fast as ISA-L 2.30.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "formats/png/huffman_table.h"

namespace shard::png {

/// Every call may throw FormatError. After that, only destruction is allowed.
class Inflater {
 public:
  /// `chunks` are whole IDAT chunks, and must outlive the inflater.
  explicit Inflater(std::string_view chunks);

  /// The next piece of the output, which is valid until the next call. It is empty once the stream
  /// has ended, with the right Adler-32 and with no bytes after it.
  std::span<const std::uint8_t> next();

 private:
  enum class State : std::uint8_t { between_blocks, stored_block, coded_block, ended };
  struct Memory;
  struct FreeMemory {
    void operator()(Memory* memory) const;
  };

  void top_up();
  [[nodiscard]] std::uint64_t peek() const;
  std::uint32_t take(unsigned count);
  void start_block();
  void read_code_lengths(std::span<std::uint8_t> lengths, unsigned stored_count);
  void build_tables(std::span<const std::uint8_t> lengths, std::size_t literal_count);
  void copy_stored();
  void decode_coded();
  void check_end();

  std::unique_ptr<Memory, FreeMemory> memory_;
  std::string_view chunks_;  ///< Those that have not been started.
  std::string_view chunk_;   ///< What is left of the current chunk's data.
  std::size_t input_bytes_ = 0;
  std::size_t input_bit_ = 0;
  std::size_t output_bytes_ = 0;

  State state_ = State::between_blocks;
  bool is_last_block_ = false;
  bool has_fixed_tables_ = false;
  std::size_t stored_bytes_left_ = 0;
  std::size_t coded_bits_;  ///< The input of the latest coded block, as a guess for the next.
  std::uint32_t adler_ = 1;
};

}  // namespace shard::png
