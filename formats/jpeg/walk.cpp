#include "formats/jpeg/walk.h"

#include <memory>
#include <span>

#include "formats/common/bytes.h"
#include "formats/common/cpu_clones.h"
#include "formats/jpeg/huffman.h"

namespace shard::jpeg {
namespace {

constexpr unsigned block_coefficients = 64;
/// The reader is checked once a block. A block has at most 64 symbols of 31 bits.
constexpr std::size_t overrun_bytes = 512;

struct BlockTables {
  const SkipTable* dc;
  const SkipTable* ac;
};

class BitReader {
 public:
  explicit BitReader(const char* data) : start_(data), next_(data) { refill(); }

  /// At least 25 bits are valid, the next one on top.
  [[nodiscard]] std::uint64_t window() const { return window_; }

  /// Refilling before the shift keeps it off the path from one look-up to the next.
  void skip(Stride stride) {
    refill();
    window_ <<= stride.bits();
    valid_ -= stride.bits();
  }

  [[nodiscard]] std::size_t position() const {
    return (8 * static_cast<std::size_t>(next_ - start_)) - valid_;
  }

 private:
  void refill() {
    window_ |= __builtin_bswap64(load<std::uint64_t>(next_)) >> valid_;
    next_ += (63 - valid_) / 8;
    valid_ |= 56;
  }

  const char* start_;
  const char* next_;
  std::uint64_t window_ = 0;
  std::size_t valid_ = 0;
};

[[gnu::always_inline]] inline bool skip_block(BitReader& reader, const BlockTables& tables) {
  Stride stride = tables.dc->one(reader.window());
  if (stride.bits() == 0) return false;
  unsigned done = 1;
  do {
    reader.skip(stride);
    stride = tables.ac->many(reader.window());
    if (done + stride.coefficients() >= block_coefficients) [[unlikely]] {
      // A block that fills up has no end symbol, so the group may reach into the next block.
      if ((done + stride.coefficients()) % Stride::ends_block > block_coefficients) {
        stride = tables.ac->one(reader.window());
        if (stride.bits() == 0) return false;
      }
    }
    done += stride.coefficients();
  } while (done < block_coefficients);
  reader.skip(stride);
  return done % Stride::ends_block <= block_coefficients;
}

/// Whether `data` holds exactly that many MCUs. It must be followed by `overrun_bytes`.
SHARD_VECTOR_CLONES bool holds_exactly(std::string_view data, std::uint64_t mcus,
                                       std::span<const BlockTables> blocks) {
  BitReader reader(data.data());
  for (; mcus > 0; --mcus) {
    for (const BlockTables& tables : blocks) {
      if (!skip_block(reader, tables) || reader.position() > 8 * data.size()) return false;
    }
  }
  return divide_up(reader.position(), 8) == data.size();
}

/// Copies coded data up to the next marker, leaving out the zero that follows each FF.
std::string_view unstuff(std::string_view& rest, char* out) {
  std::size_t size = 0;
  while (true) {
    const std::size_t plain = std::min(rest.find('\xff'), rest.size());
    size += rest.copy(out + size, plain);
    rest.remove_prefix(plain);
    if (rest.size() < 2 || rest[1] != '\0') break;
    out[size++] = '\xff';
    rest.remove_prefix(2);
  }
  std::memset(out + size, 0, overrun_bytes);
  return {out, size};
}

/// Grey, or colour with the usual subsampling of its last two components.
bool has_plain_layout(const Structure& structure) {
  const std::vector<Component>& components = structure.components;
  if (components.size() != 1 && components.size() != 3) return false;
  if (structure.scans.size() != 1 || structure.scans[0].components.size() != components.size()) {
    return false;
  }
  for (std::size_t i = 0; i < components.size(); ++i) {
    const unsigned most = i == 0 ? 2 : 1;
    if (structure.scans[0].components[i].number != i || components[i].across - 1 >= most ||
        components[i].down - 1 >= most) {
      return false;
    }
  }
  return true;
}

/// The tables of a scan, each built once however many components share it.
class Tables {
 public:
  const SkipTable* get(HuffmanTable table, bool is_ac) {
    for (const auto& [known, built] : built_) {
      if (known == table.data()) return built.get();
    }
    auto built = std::make_unique_for_overwrite<SkipTable>();
    if (!built->build(table, is_ac)) return nullptr;
    return built_.emplace_back(table.data(), std::move(built)).second.get();
  }

 private:
  std::vector<std::pair<const char*, std::unique_ptr<SkipTable>>> built_;
};

}  // namespace

bool is_certainly_decodable(const Structure& structure) {
  if (!structure.is_regular || structure.coding != Coding::sequential || structure.arithmetic ||
      !has_plain_layout(structure)) {
    return false;
  }
  const Scan& scan = structure.scans[0];
  // A lone component's MCU is one block, whatever its sampling factors say.
  const Component mcu = scan.components.size() == 1 ? Component() : structure.components[0];
  Tables tables;
  std::vector<BlockTables> blocks;
  for (const ScanComponent& component : scan.components) {
    const BlockTables block{tables.get(component.dc, false), tables.get(component.ac, true)};
    if (block.dc == nullptr || block.ac == nullptr) return false;
    blocks.insert(blocks.end(), component.number == 0 ? mcu.across * mcu.down : 1, block);
  }

  const auto buffer = std::make_unique_for_overwrite<char[]>(scan.data.size() + overrun_bytes);
  std::uint64_t left = divide_up(structure.width, std::uint64_t{8} * mcu.across) *
                       divide_up(structure.height, std::uint64_t{8} * mcu.down);
  const std::uint64_t interval = scan.restart_interval > 0 ? scan.restart_interval : left;
  std::string_view rest = scan.data;
  for (unsigned restart = 0;; ++restart) {
    const std::uint64_t mcus = std::min(left, interval);
    if (!holds_exactly(unstuff(rest, buffer.get()), mcus, blocks)) return false;
    left -= mcus;
    if (left == 0) return rest.empty();
    if (rest.size() < 2 || static_cast<std::uint8_t>(rest[1]) != first_restart + (restart % 8)) {
      return false;
    }
    rest.remove_prefix(2);
  }
}

}  // namespace shard::jpeg
