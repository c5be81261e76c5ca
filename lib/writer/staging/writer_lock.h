// WriterLock: the right to write in a dataset's folder. It ends with the object or its process.
#pragma once

#include <functional>

#include "io/file.h"

namespace shard {

class WriterLock {
 public:
  /// Holds nothing. A dataset in a store has a Lease instead.
  WriterLock() = default;
  /// Both throw Error if another writer holds the lock. The hidden folder must exist.
  static WriterLock exclusive(const Path& dataset);
  /// Shared by the parts of a plan and their finisher, so that a part which hangs holds up nobody.
  static WriterLock shared(const Path& dataset);
  static void require_free(const Path& dataset);
  [[noreturn]] static void refuse(const Path& dataset);

  /// Throws Error if another process is finishing.
  void claim_finishing() const;
  /// Calls `if_alone` unless another run of the same part is alive.
  void enter_part(std::uint32_t part, const std::function<void()>& if_alone) const;

  [[nodiscard]] const Path& path() const { return file_.path(); }
  /// Deletes the lock file, and gives up the lock, which must be exclusive.
  void remove() {
    remove_file(file_.path());
    file_ = File();  // NFS and FUSE keep an open file under another name, which pins its folder
  }

 private:
  WriterLock(Path dataset, File::Lock kind);

  Path dataset_;
  File file_;
};

}  // namespace shard
