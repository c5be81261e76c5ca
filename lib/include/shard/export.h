// export_for_trainer(): writes the side files with which another framework reads a dataset's tars.
#pragma once

#include <shard/dataset.h>

namespace shard {

enum class Trainer : std::uint8_t { energon, nemo };

struct ExportOptions {
  std::filesystem::path dataset;  ///< Uncompressed tars on a local or mounted file system.
  std::filesystem::path output;   ///< A new or empty folder, or an earlier export.
  Trainer trainer = Trainer::energon;
};

struct ExportResult {
  DatasetInfo dataset;
  /// For Energon: the class that `dataset.yaml` names. Empty if an earlier file was kept.
  std::string sample_type;
  Findings findings;
  double seconds = 0;
};

/// The output has links to the shards. They stop working when the dataset is edited, so that the
/// trainer fails instead of missing samples. Throws Error.
ExportResult export_for_trainer(const ExportOptions& options, const Runtime& runtime = {});

}  // namespace shard
