#pragma once

#include "io/record_file.h"
#include "source/archive/archive_entry.h"

namespace shard::archive {

/// One archive's members, in a scratch file. Only its links are held in memory.
class MemberList {
 public:
  /// Each path with its target, unless that lies outside the archive.
  using Links = std::vector<std::pair<std::string, std::optional<std::string>>>;

  explicit MemberList(const Path& scratch_folder) : records_(File::temporary(scratch_folder)) {}

  void add(const ArchiveEntry& member);

  /// Whether most of its bytes are in plain tars, as in ImageNet's tar of tars.
  [[nodiscard]] bool is_mostly_tars() const { return 2 * tar_bytes_ > bytes_; }

  /// Visits each member as an Entry with its own path. A link becomes the file or folder that it
  /// leads to within the archive, and is otherwise missing.
  void visit(const std::function<void(Entry, bool is_link)>& take);

 private:
  void for_each(const std::function<void(Entry)>& take) const;

  RecordFile records_;
  Links links_;
  std::uint64_t bytes_ = 0;
  std::uint64_t tar_bytes_ = 0;
};

}  // namespace shard::archive
