// Containers: the numbered files that hold the members of archives and shards.
#pragma once

#include <deque>
#include <memory>
#include <mutex>

#include "io/engine/engine_selector.h"
#include "source/files/sources.h"

namespace shard {

/// An archive that is read in place, or a spool: a scratch file of unpacked members.
struct Container {
  std::shared_ptr<const File> file;  ///< Null if there are too many to hold open.
  /// The rest is set for an archive only. A spool has no path.
  std::uint32_t source = 0;
  std::string path;  ///< Relative to the source's folder.
  FileStamp stamp{};
};

/// Adding is thread-safe, and must have ended before any other call.
class Containers {
 public:
  static bool can_hold_open(std::size_t archives) { return archives <= descriptor_allowance() / 4; }

  /// Returns the container's number, which is never 0.
  std::uint32_t add(Container container) {
    const std::scoped_lock lock(mutex_);
    all_.push_back(std::move(container));
    return static_cast<std::uint32_t>(all_.size());
  }

  [[nodiscard]] const Container& operator[](std::uint32_t number) const { return all_[number - 1]; }
  [[nodiscard]] const std::deque<Container>& all() const { return all_; }
  /// Frees the spools.
  void clear() { all_.clear(); }

 private:
  std::mutex mutex_;
  std::deque<Container> all_;
};

}  // namespace shard
