// ArchiveEntry: one member as an archive lists it, and the progress of reading that list.
#pragma once

#include <functional>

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
                                   std::uint64_t size) const;

 private:
  Path archive_;
  std::uint64_t members_ = 0;
  std::string last_;
};

}  // namespace shard::archive
