// NameDecoder: converts the names in an archive from the encoding that --zip-encoding gives.
#pragma once

#include <string>

#include "source/archive/archive_entry.h"

namespace shard::archive {

class NameDecoder {
 public:
  /// An empty encoding changes no name. Throws Error for one that iconv does not know.
  explicit NameDecoder(std::string encoding);

  [[nodiscard]] bool has_encoding() const { return !encoding_.empty(); }
  /// Converts a member's path and link, unless they are marked as UTF-8. Throws Error.
  void decode(ArchiveEntry& member, const Path& archive) const;

 private:
  std::string encoding_;
  std::string backslash_;  ///< What it converts to: a yen sign in Shift JIS.
};

}  // namespace shard::archive
