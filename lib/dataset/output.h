#pragma once

#include <set>

#include "dataset/layout.h"

namespace shard {

/// Throws Error unless a dataset may be written to `folder`. Changes nothing.
void require_usable_output(const Path& folder, const std::vector<Path>& sources, bool overwrite);

/// The exclusive right to write a dataset into a folder. Whatever the folder holds stays until
/// publish(). Destruction before that removes the work, and the folder if this object made it.
class Output {
 public:
  /// Locks the folder, completes an interrupted publication and clears stale work. Throws Error.
  Output(Path folder, bool overwrite);
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output();

  [[nodiscard]] const Path& work() const { return work_; }

  /// Throws Error if a file that we did not write has this name.
  void require_free(std::string_view name) const;

  /// The manifest's shards and the list of skipped files must be staged.
  void publish(const Manifest& manifest);

  /// Tar files in the folder that are not ours, which a reader's `*.tar` would take for data.
  [[nodiscard]] std::vector<std::string> foreign_tars() const;

 private:
  void abandon() noexcept;

  Path folder_;
  Path work_;
  bool made_folder_ = false;
  bool made_hidden_folder_ = false;
  bool published_ = false;
  File lock_;
  std::set<std::string> own_files_;  ///< At the top, of the dataset that was there.
};

}  // namespace shard
