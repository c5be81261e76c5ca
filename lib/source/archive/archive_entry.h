#pragma once

#include <functional>

#include "io/file_range.h"
#include "source/files/entry.h"

namespace shard::archive {

/// An archive's bytes, and the container that they lie in.
struct Archive {
  FileRange bytes;
  std::uint32_t container = 0;
};

struct ArchiveEntry {
  enum class Type : std::uint8_t { file, folder, hard_link, symbolic_link, special };

  std::string path;  ///< As the archive has it.
  Type type = Type::file;
  std::uint64_t size = 0;
  ContainerRange place;
  std::string link;
};

using ArchiveEntrySink = std::function<void(const ArchiveEntry&)>;

/// Follows the reading of one archive, so that damage can be told with how far that came.
class ReadProgress {
 public:
  explicit ReadProgress(Path archive) : archive_(std::move(archive)) {}

  void pass(std::string_view member) {
    ++members_;
    last_ = member;
  }

  /// `offset` and `size` are those of the archive's own file.
  [[nodiscard]] Error damage(std::string_view cause, std::uint64_t offset,
                             std::uint64_t size) const;

 private:
  Path archive_;
  std::uint64_t members_ = 0;
  std::string last_;
};

}  // namespace shard::archive
