#include "formats/index/dali.h"

#include <fmt/compile.h>

namespace shard {

void encode_dali_index(const Index& index, const std::function<void(std::string_view)>& take) {
  constexpr std::size_t piece_bytes = 256 << 10;
  fmt::memory_buffer out;
  fmt::format_to(fmt::appender(out), "v1.2 {}\n", index.samples());
  for (std::size_t sample = 0; sample < index.samples(); ++sample) {
    if (out.size() >= piece_bytes) {
      take({out.data(), out.size()});
      out.clear();
    }
    for (const std::size_t member : index.members_of(sample)) {
      const Extent extent = index.extent(member);
      const std::string_view field = index.field(member);
      fmt::format_to(fmt::appender(out), FMT_COMPILE("{} {} {} {}.{} "), field, extent.offset,
                     extent.size, index.key(sample), field);
    }
    out[out.size() - 1] = '\n';
  }
  take({out.data(), out.size()});
}

}  // namespace shard
