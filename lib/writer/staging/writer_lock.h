#pragma once

#include <functional>

#include "io/file.h"

namespace shard {

/// The right to write in a dataset's folder, which ends with this object or its process.
class WriterLock {
 public:
  /// These throw Error if another writer is in the way. The hidden folder must exist.
  static WriterLock sole(const Path& dataset);
  /// Shared by the parts of a plan and their finisher, so that a part which hangs holds up nobody.
  static WriterLock shared(const Path& dataset);
  static void require_free(const Path& dataset);
  [[noreturn]] static void refuse(const Path& dataset);

  /// Throws Error if another process is finishing.
  void claim_finishing() const;
  /// Calls `if_alone` unless another run of the same part is alive.
  void enter_part(std::uint32_t part, const std::function<void()>& if_alone) const;

  /// For a sole writer that leaves nothing behind.
  void remove() const { remove_file(file_.path()); }

 private:
  WriterLock(Path dataset, File::Lock kind);

  Path dataset_;
  File file_;
};

}  // namespace shard
