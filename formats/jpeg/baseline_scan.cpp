// Lays out the MCUs of a baseline scan, and their blocks.
#include "formats/jpeg/baseline_scan.h"

namespace shard::jpeg {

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

std::uint64_t mcu_rows(const Structure& structure) {
  return divide_up(structure.height, std::uint64_t{8} * sampling_of(structure, 0).second);
}

}  // namespace shard::jpeg
