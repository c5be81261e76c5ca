#include "archive/member.h"

#include <fmt/core.h>

#include "core/words.h"

namespace shard::archive {

Error Headway::damage(std::string_view cause, std::uint64_t offset, std::uint64_t size) const {
  return {ErrorKind::data,
          {.path = archive_, .offset = offset},
          fmt::format("the archive is damaged: {}. It was read up to byte {} of {}{}; download or "
                      "copy it again",
                      cause, grouped(offset), grouped(size),
                      members_ == 0
                          ? ", before its first member"
                          : fmt::format(", as far as member {}, {}", grouped(members_), last_))};
}

}  // namespace shard::archive
