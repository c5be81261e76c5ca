#pragma once

#include "io/file.h"

namespace shard::audit {

/// A list for the user, which appears whole or not at all. Every call may throw Error.
class ListFile {
 public:
  /// With an empty path, lines go nowhere.
  explicit ListFile(Path path);
  ListFile(const ListFile&) = delete;
  ListFile& operator=(const ListFile&) = delete;
  ~ListFile();

  void add_line(std::string_view line);
  void commit();

 private:
  void flush();

  Path path_;
  std::optional<File> draft_;
  std::string pending_;
  std::uint64_t written_ = 0;
};

}  // namespace shard::audit
