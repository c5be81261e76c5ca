// Jobs that read shards of any format, and write them in another shape. Each throws Error, and
// none changes its inputs.
#pragma once

#include <shard/pack.h>

namespace shard {

struct ConvertOptions {
  /// Its sources are datasets or shards, as for check(); `-` is standard input. What concerns loose
  /// files and tables is an Error unless the sources are such files.
  PackOptions pack;

  std::vector<std::string> fields;  ///< If any are named, only those are kept.
  std::vector<std::string> dropped_fields;
  std::vector<std::pair<std::string, std::string>> renamed_fields;
  bool rekey = false;  ///< Make keys safe for every reader, and give repeated ones a suffix.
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
  std::uint64_t kept_files = 0;  ///< Of those: the ones that were there already, with that content.
  Findings findings;
  double seconds = 0;
};

/// Writes each member as a file, under its original path. It never writes outside `output`, and
/// never over a file.
UnpackResult unpack(const UnpackOptions& options, const Runtime& runtime = {});

}  // namespace shard
