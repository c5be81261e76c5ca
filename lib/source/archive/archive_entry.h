// ArchiveEntry: one member as an archive lists it, and the progress of reading that list.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>

#include "base/wording.h"
#include "io/file_range.h"
#include "source/files/entry.h"

namespace shard::archive {

/// An archive's bytes, and the number of the Container that holds them.
struct Archive {
  FileRange bytes;
  std::uint32_t container = 0;
};

struct ArchiveEntry {
  enum class Type : std::uint8_t { file, folder, hard_link, symbolic_link, special };

  std::string path;  ///< As the archive spells it.
  Type type = Type::file;
  std::uint64_t size = 0;
  ContainerRange range;
  std::string link;
};

using ArchiveEntrySink = std::function<void(const ArchiveEntry&)>;

/// Counts the members that were read, so that an error can say where the damage begins.
class ReadProgress {
 public:
  explicit ReadProgress(Path archive) : archive_(std::move(archive)) {}

  void count_member(std::string_view member) {
    ++members_;
    last_ = member;
  }

  /// `offset` and `size` refer to the archive's own file, not to its decompressed bytes.
  [[nodiscard]] Error damage_error(std::string_view cause, std::uint64_t offset,
                                   std::uint64_t size) const {
    // What libarchive says about methods that it lacks, such as Deflate64 and zstd's long windows.
    constexpr std::array limits{"nsupported", "not supported", "too much memory",
                                "cannot be converted"};
    if (std::ranges::any_of(limits, [&](const char* words) {
          return cause.find(words) != std::string_view::npos;
        })) {
      return {
          ErrorKind::usage,
          {.path = archive_, .offset = offset},
          fmt::format("the archive uses a method that cannot be read here ({}); extract it, and "
                      "name the folder",
                      cause)};
    }
    return {
        ErrorKind::data,
        {.path = archive_, .offset = offset},
        fmt::format("the archive is damaged: {}. It was read up to byte {} of {}{}; download or "
                    "copy it again",
                    cause, with_commas(offset), with_commas(size),
                    members_ == 0
                        ? ", before its first member"
                        : fmt::format(", as far as member {}, {}", with_commas(members_), last_))};
  }

 private:
  Path archive_;
  std::uint64_t members_ = 0;
  std::string last_;
};

}  // namespace shard::archive
