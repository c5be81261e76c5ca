#pragma once

#include <shard/finding.h>
#include <shard/runtime.h>

#include <string>
#include <vector>

namespace shard {

struct CheckOptions {
  /// One dataset folder, or any number of shards as paths, folders, globs or brace patterns.
  std::vector<std::string> inputs;
  bool quick = false;  ///< Compare sizes and counts only.
};

/// What the inputs were taken to be.
enum class InputKind : std::uint8_t { dataset, shards };

/// How much a clean result proves.
enum class Coverage : std::uint8_t {
  full,       ///< Every byte was compared with a stored checksum.
  structure,  ///< Every header was read, but some shards have no stored checksums.
  sizes,      ///< Only sizes and counts were compared.
};

struct CheckResult {
  InputKind kind = InputKind::dataset;
  Coverage coverage = Coverage::full;
  std::uint64_t shards = 0;
  std::uint64_t samples = 0;  ///< Found, whether intact or not. When quick: as recorded.
  std::uint64_t bytes = 0;
  Findings findings;
  double seconds = 0;

  [[nodiscard]] bool ok() const { return findings.count(Severity::error) == 0; }
};

/// Damage is reported as findings. Throws Error only if the check itself cannot run.
CheckResult check(const CheckOptions& options, const Runtime& runtime = {});

}  // namespace shard
