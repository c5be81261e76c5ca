// survey_folder(): walks a folder to any depth, and sorts its files by their names.
#pragma once

#include "base/file_tally.h"
#include "base/threads/job.h"
#include "io/file.h"

namespace shard {

/// The walk stops after this many files that are not shards, so that it adds little time to the
/// job.
inline constexpr std::uint64_t max_surveyed_files = 100'000;

/// The files in one folder, sorted by name.
struct SurveyedFolder {
  Path path;
  std::vector<std::string> shards;
  std::vector<std::string> loose;
  bool has_mds_index = false;  ///< It has an index.json, which may be another program's.
};

struct FolderSurvey {
  /// The top folder, and then those below it that have files, in the order of their paths.
  std::vector<SurveyedFolder> folders;
  std::vector<Path> datasets;  ///< shardpack datasets below the top. Not entered.
  FileTally tables;
  std::vector<Path> table_files;
  FileTally unsupported;
  FileTally side;  ///< With junk and hidden files. A hidden folder counts as one.
  std::vector<Error> unreadable;
  bool is_cut_short = false;
};

/// Follows links, and enters each folder once. Throws Error if the top cannot be listed.
FolderSurvey survey_folder(const Job& job, const Path& top);

}  // namespace shard
