// Splits a baseline scan into restart intervals, and lays out the blocks of an MCU.
#include "formats/jpeg/baseline_scan.h"

namespace shard::jpeg {
namespace {

/// A block has at most 64 symbols of 31 bits.
constexpr std::size_t overrun_bytes = 512;

/// Copies coded data up to the next marker, leaving out the zero that follows each FF.
std::string_view unstuff(std::string_view& rest, char* out) {
  std::size_t size = 0;
  while (true) {
    const std::size_t run = std::min(rest.find('\xff'), rest.size());
    size += rest.copy(out + size, run);
    rest.remove_prefix(run);
    if (rest.size() < 2 || rest[1] != '\0') break;
    out[size++] = '\xff';
    rest.remove_prefix(2);
  }
  std::memset(out + size, 0, overrun_bytes);
  return {out, size};
}

}  // namespace

bool has_baseline_scan(const Structure& structure) {
  const std::vector<FrameComponent>& components = structure.components;
  if (!structure.is_regular || structure.coding != Coding::sequential || structure.arithmetic ||
      (components.size() != 1 && components.size() != 3) || structure.scans.size() != 1 ||
      structure.scans[0].components.size() != components.size()) {
    return false;
  }
  for (std::size_t i = 0; i < components.size(); ++i) {
    const unsigned most = i == 0 ? 2 : 1;
    if (structure.scans[0].components[i].number != i || components[i].horizontal - 1 >= most ||
        components[i].vertical - 1 >= most) {
      return false;
    }
  }
  return true;
}

std::pair<unsigned, unsigned> sampling_of(const Structure& structure, std::size_t component) {
  // A lone component's MCU is one block, whatever its sampling factors say.
  if (structure.components.size() == 1) return {1, 1};
  return {structure.components[component].horizontal, structure.components[component].vertical};
}

std::vector<BlockPosition> blocks_of_mcu(const Structure& structure) {
  std::vector<BlockPosition> positions;
  for (std::size_t component = 0; component < structure.components.size(); ++component) {
    const auto [horizontal, vertical] = sampling_of(structure, component);
    for (unsigned i = 0; i < horizontal * vertical; ++i)
      positions.push_back({component, i % horizontal, i / horizontal});
  }
  return positions;
}

std::uint64_t mcus_per_row(const Structure& structure) {
  return divide_up(structure.width, std::uint64_t{8} * sampling_of(structure, 0).first);
}

bool for_each_interval(const Structure& structure,
                       const std::function<bool(std::string_view, std::uint64_t)>& take) {
  const Scan& scan = structure.scans[0];
  const auto buffer = std::make_unique_for_overwrite<char[]>(scan.data.size() + overrun_bytes);
  std::uint64_t left =
      mcus_per_row(structure) *
      divide_up(structure.height, std::uint64_t{8} * sampling_of(structure, 0).second);
  const std::uint64_t interval = scan.restart_interval > 0 ? scan.restart_interval : left;
  std::string_view rest = scan.data;
  for (unsigned restart = 0;; ++restart) {
    const std::uint64_t mcus = std::min(left, interval);
    if (!take(unstuff(rest, buffer.get()), mcus)) return false;
    left -= mcus;
    if (left == 0) return rest.empty();
    if (rest.size() < 2 || static_cast<std::uint8_t>(rest[1]) != first_restart + (restart % 8)) {
      return false;
    }
    rest.remove_prefix(2);
  }
}

}  // namespace shard::jpeg
