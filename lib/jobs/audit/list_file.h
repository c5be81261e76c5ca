// ListFile: writes a text file of lines for the user, which appears whole or not at all.
#pragma once

#include "io/file.h"

namespace shard::audit {

/// Every call may throw Error.
class ListFile {
 public:
  /// With an empty path, the lines are discarded.
  explicit ListFile(Path path);
  ListFile(const ListFile&) = delete;
  ListFile& operator=(const ListFile&) = delete;
  ~ListFile();

  void add_line(std::string_view line);
  void commit();

 private:
  void flush();

  Path path_;
  std::optional<File> temporary_;
  std::string pending_;
  std::uint64_t written_ = 0;
};

}  // namespace shard::audit
