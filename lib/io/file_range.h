// FileRange: a whole file or a member of an archive, read like a file. Thread-safe.
#pragma once

#include <memory>

#include "base/threads/job.h"
#include "io/file.h"

namespace shard {

struct FileRange {
  std::shared_ptr<const File> file;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  Path name;  ///< As the user would type it.

  /// Throws Error. A pipe, or `-` for standard input, is first copied to `scratch_folder`.
  static FileRange open(const Job& job, const Path& path, const Path& scratch_folder);
  static FileRange of(File file, Path name);

  /// Returns fewer than `bytes` only at the end of the range. Throws Error.
  [[nodiscard]] std::string read(std::uint64_t at, std::size_t bytes) const;
};

}  // namespace shard
