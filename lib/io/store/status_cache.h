// StatusCache: remembers what a store has said of its objects, so that no question is asked twice.
#pragma once

#include "io/store/store.h"

namespace shard {

struct KnownObjects;

/// While it exists, it answers remote_status() and listings on its thread, and within
/// for_each_remote(). One that is made within another shares its knowledge. Use it only around
/// steps that change nothing in the store.
class StatusCache {
 public:
  StatusCache();
  StatusCache(const StatusCache&) = delete;
  StatusCache& operator=(const StatusCache&) = delete;
  ~StatusCache();

  // These two skip local paths. Their failures show when remote_status() asks again.

  /// Lists folders at the same time, each up to `max_pages`.
  void list(const std::vector<Path>& folders, std::size_t max_pages) const;
  /// Asks about paths: by a listing if several share a folder, and otherwise by parallel requests.
  void prefetch(std::span<const Path> paths) const;

 private:
  std::shared_ptr<KnownObjects> known_;
  KnownObjects* outer_;
};

/// One page of a folder's listing. Throws Error.
ListPage remote_page(const Url& folder, const std::string& page);
/// What this thread's StatusCache knows, if it has one.
std::optional<ObjectInfo> known_status(const Url& url);
/// Throws Error.
ObjectInfo remote_status(const Url& url);

/// Calls `work` with each number below `count`, on threads that may wait for a store. Rethrows the
/// first exception.
void for_each_remote(std::size_t count, const std::function<void(std::size_t)>& work,
                     std::size_t threads = 32);

}  // namespace shard
