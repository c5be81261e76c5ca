// Implements the writers' locks as byte-range locks on one file.
#include "writer/staging/writer_lock.h"

#include <thread>

#include "dataset/dataset_files.h"

namespace shard {
namespace {

/// Each lock is one byte of the lock file.
constexpr std::uint64_t writing_byte = 0;
constexpr std::uint64_t finishing_byte = 1;
constexpr std::uint64_t first_part_byte = 2;

Path lock_path(const Path& dataset) { return hidden_folder(dataset) / "lock"; }

/// Retries for two seconds, since another process may only be probing the lock or cleaning up.
bool lock_shared(const File& file, std::uint64_t byte) {
  constexpr int attempts = 200;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    if (file.try_lock(byte, File::Lock::shared)) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return false;
}

}  // namespace

void WriterLock::refuse(const Path& dataset) {
  throw Error(ErrorKind::usage, {.path = dataset},
              "another shardpack process is writing to this folder. Wait for that process to end, "
              "or choose another folder");
}

WriterLock::WriterLock(Path dataset, File::Lock kind)
    : dataset_(std::move(dataset)), file_(File::open_or_create(lock_path(dataset_))) {
  const bool locked = kind == File::Lock::shared ? lock_shared(file_, writing_byte)
                                                 : file_.try_lock(writing_byte, kind);
  // A writer that gave up may have removed the file between our opening and our locking it.
  if (!locked || file_.status().stamp.inode != file_status(file_.path()).stamp.inode) {
    refuse(dataset_);
  }
}

WriterLock WriterLock::exclusive(const Path& dataset) { return {dataset, File::Lock::exclusive}; }

WriterLock WriterLock::shared(const Path& dataset) { return {dataset, File::Lock::shared}; }

void WriterLock::require_free(const Path& dataset) {
  const Path path = lock_path(dataset);
  if (!is_url(path) && file_type(path) == FileType::file &&
      File::open(path).is_locked(writing_byte)) {
    refuse(dataset);
  }
}

void WriterLock::claim_finishing() const {
  if (!file_.try_lock(finishing_byte, File::Lock::exclusive)) refuse(dataset_);
}

void WriterLock::enter_part(std::uint32_t part, const std::function<void()>& if_alone) const {
  if (file_.try_lock(first_part_byte + part, File::Lock::exclusive)) if_alone();
  // If another run of this part hangs while cleaning up, this one continues unlocked and may fail.
  lock_shared(file_, first_part_byte + part);
}

}  // namespace shard
