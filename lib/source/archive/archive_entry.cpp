// Words the Error for a damaged or unsupported archive.
#include "source/archive/archive_entry.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/wording.h"

namespace shard::archive {

Error ReadProgress::damage_error(std::string_view cause, std::uint64_t offset,
                                 std::uint64_t size) const {
  // What libarchive says about methods that it lacks, such as Deflate64 and zstd's long windows.
  constexpr std::array limits{"nsupported", "not supported", "too much memory",
                              "cannot be converted"};
  if (std::ranges::any_of(
          limits, [&](const char* words) { return cause.find(words) != std::string_view::npos; })) {
    return {ErrorKind::usage,
            {.path = archive_, .offset = offset},
            fmt::format("the archive uses a method that cannot be read here ({}); extract it, and "
                        "name the folder",
                        cause)};
  }
  return {ErrorKind::data,
          {.path = archive_, .offset = offset},
          fmt::format("the archive is damaged: {}. It was read up to byte {} of {}{}; download or "
                      "copy it again",
                      cause, with_commas(offset), with_commas(size),
                      members_ == 0 ? ", before its first member"
                                    : fmt::format(", as far as member {}, {}",
                                                  with_commas(members_), last_))};
}

}  // namespace shard::archive
