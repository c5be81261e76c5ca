// EntryList: one archive's members, kept in a scratch file. Only links, and the hashes of empty
// files' paths, are held in memory.
#pragma once

#include "io/record_file.h"
#include "source/archive/archive_entry.h"

namespace shard::archive {

class EntryList {
 public:
  /// Each link's path and target. No target if it lies outside the archive.
  using Links = std::vector<std::pair<std::string, std::optional<std::string>>>;

  explicit EntryList(const Path& scratch_folder) : records_(File::temporary(scratch_folder)) {}

  void add(const ArchiveEntry& member);

  /// Whether most of its bytes are in plain tars, as in ImageNet's tar of tars.
  [[nodiscard]] bool is_mostly_tars() const { return 2 * tar_bytes_ > bytes_; }

  /// Visits each member as an Entry. A link keeps its path, and becomes the file or folder that it
  /// leads to within the archive, or else `missing`. An empty file with members below it is a
  /// folder.
  void visit(const std::function<void(Entry, bool is_link)>& take);

 private:
  [[nodiscard]] std::vector<std::uint64_t> find_empty_parents();

  RecordFile records_;
  Links links_;
  std::vector<std::uint64_t> empty_files_;
  std::uint64_t bytes_ = 0;
  std::uint64_t tar_bytes_ = 0;
};

}  // namespace shard::archive
