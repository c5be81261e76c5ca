#pragma once

#include "dataset/layout.h"

namespace shard {

/// Throws Error unless a dataset may be written to `folder`. Changes nothing.
void require_usable_output(const Path& folder, const std::vector<Path>& sources, bool overwrite);

/// What lies at the top of an output folder and is not ours, and so is never touched.
class ForeignFiles {
 public:
  /// Throws Error if one has the name of the manifest or of a count file.
  explicit ForeignFiles(Path folder);

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  /// Throws Error if one has this name.
  void require_free(std::string_view name) const;

 private:
  Path folder_;
  std::vector<std::string> names_;
};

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

  /// The manifest's shards and the list of skipped files must be staged.
  void publish(const Manifest& manifest);

 private:
  void abandon() noexcept;

  Path folder_;
  Path work_;
  bool made_folder_ = false;
  bool made_hidden_folder_ = false;
  bool published_ = false;
  File lock_;
};

}  // namespace shard
