// convert(), repair() and unpack(): jobs that read shards, leave them unchanged, and throw Error.
#pragma once

#include <shard/pack.h>

namespace shard {

struct ConvertOptions {
  /// The sources are datasets or shards, as for check(); `-` is standard input. Options for loose
  /// files and tables are an Error unless the sources are loose files.
  PackOptions pack;

  std::vector<std::string> fields;  ///< The fields to keep. Empty keeps all.
  std::vector<std::string> dropped_fields;
  std::vector<std::pair<std::string, std::string>> renamed_fields;
  bool rekey = false;  ///< Make keys safe for every reader, and give repeated keys a suffix.

  /// Both select samples as the inputs have them. The others are listed as skipped.
  std::string where{};                ///< An SQL expression.
  std::filesystem::path keys_file{};  ///< A key or a source path on each line.
};

/// Damage in the inputs is an Error of the kind `data`.
PackResult convert(const ConvertOptions& options, const Runtime& runtime = {});

struct RepairOptions {
  std::vector<std::string> inputs;
  std::filesystem::path output;
  bool overwrite = false;
  bool resume = false;
};

/// Saves the intact samples, in their order and format. The others are listed as skipped.
PackResult repair(const RepairOptions& options, const Runtime& runtime = {});

struct UnpackOptions {
  std::vector<std::string> inputs;
  std::filesystem::path output;
};

struct UnpackResult {
  std::uint64_t samples = 0;
  std::uint64_t shards = 0;
  std::uint64_t files = 0;
  std::uint64_t bytes = 0;
  std::uint64_t kept_files = 0;  ///< Of `files`: those that already existed with the same content.
  Findings findings;
  double seconds = 0;
};

/// Writes each member as a file, under its original path. Never writes outside `output`, and
/// never overwrites a file.
UnpackResult unpack(const UnpackOptions& options, const Runtime& runtime = {});

}  // namespace shard
