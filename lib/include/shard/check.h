// check(): verifies a dataset, shards or loose files, and reports what is damaged.
#pragma once

#include <shard/audit.h>
#include <shard/dataset.h>
#include <shard/finding.h>
#include <shard/format.h>
#include <shard/images.h>
#include <shard/part.h>
#include <shard/runtime.h>

#include <string>
#include <vector>

namespace shard {

struct CheckOptions {
  /// One dataset folder, or any number of shards as paths, folders, globs or brace patterns; or
  /// loose files, and folders that hold some.
  std::vector<std::string> inputs;
  bool quick = false;   ///< Compare sizes and counts only.
  bool images = false;  ///< Also validate the images in shards. Loose images always are.
  std::uint64_t max_pixels = default_max_pixels;
  std::vector<Reader> readers;  ///< Also report where these readers would lose or change data.
  Part part;  ///< The shards or images to check. If every part is intact, so is the whole.
  AuditOptions audit;
  bool media = false;  ///< Also validate the audio and video in shards. `images` implies it.
};

/// How much a clean result proves.
enum class Coverage : std::uint8_t {
  full,       ///< Every byte was compared with a stored checksum.
  structure,  ///< Everything was read, but some of it has no stored checksums.
  sizes,      ///< Only sizes and counts were compared.
  sample,     ///< Only some samples were read. Nothing is proven about the others.
};

struct CheckResult {
  static constexpr std::size_t max_listed_fields = 100;

  InputKind kind = InputKind::dataset;
  Coverage coverage = Coverage::full;
  std::uint64_t shards = 0;
  std::uint64_t samples = 0;  ///< Found, intact or not. With `quick`, the recorded count.
  std::uint64_t images = 0;   ///< Validated. Without an audit, only loose media are samples.
  std::uint64_t bytes = 0;
  Findings findings;
  std::vector<ShardInfo> shard_list;  ///< Sample counts as found, or else as recorded.
  AuditResult audit;
  double seconds = 0;
  std::vector<std::string> fields;  ///< The first of the shards' fields, sorted, as far as known.
  std::uint64_t field_count = 0;
  std::uint64_t loose_samples = 0;  ///< Checked beside shards, and not among `samples`.
  bool is_strict = false;           ///< Runtime::strict: a warning fails the check too.
  /// Without reading them, this many shards were compared with the CRC32C that their store has.
  std::uint64_t server_checksums = 0;
  std::uint64_t media_files = 0;  ///< Audio and video files that were validated.

  [[nodiscard]] bool ok() const {
    return findings.count(Severity::error) == 0 &&
           (!is_strict || findings.count(Severity::warning) == 0);
  }
};

/// Damage is reported as findings. Throws Error only if the check itself cannot run.
CheckResult check(const CheckOptions& options, const Runtime& runtime = {});

}  // namespace shard
