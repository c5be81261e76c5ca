// inspect_folder(): decides whether a folder holds shards or loose files, and which shards to take.
#pragma once

#include <set>

#include "reader/locate/folder_survey.h"
#include "reader/locate/locate.h"

namespace shard {

/// The files of the inputs that are not taken as shards.
struct UnreadFiles {
  std::vector<Path> shards;  ///< Of another format, in another folder, or missing from a list.
  FileTally loose;
  FileTally tables;
  FileTally unsupported;
  FileTally side;
  FileTally pair_sets;  ///< `.bin` files beside RecordIO.
  std::vector<Error> unreadable;
  bool has_media = false;
  bool is_cut_short = false;  ///< There are more than were counted.

  void add(const UnreadFiles& other);
  /// `taken` holds the normal paths of the shards that were taken, by way of any input.
  void report(const std::set<Path>& taken, FindingLog& findings) const;
};

struct FolderContents {
  std::vector<ShardFile> shards;  ///< In order. Those that an MDS index lists may be missing.
  std::vector<Path> datasets;     ///< Below the top, and to be taken too.
  std::vector<Path> tables;       ///< Of text, in order. They are counted in `unread`.
  UnreadFiles unread;

  [[nodiscard]] bool is_loose() const { return shards.empty() && datasets.empty(); }
};

/// Takes the shards at the top, or else those in `data`, or else those at any depth, unless loose
/// files outweigh them. Takes only one format. Throws Error.
FolderContents inspect_folder(const Job& job, const Path& top);

/// Lists all files in a dataset's folder. Only the manifest says which are its shards. Throws
/// Error.
UnreadFiles files_in_dataset(const Job& job, const Path& top);

/// Whether this is the `00000.parquet` that img2dataset writes beside the loose files in `00000`.
bool is_download_table(const Path& parquet);

/// Throws an Error of the kind `usage`, which says what to do with a table or an unsupported shard.
[[noreturn]] void refuse_unsupported(const Path& file);

}  // namespace shard
