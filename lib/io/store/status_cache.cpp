// Implements StatusCache, which each thread finds through a variable of its own.
#include "io/store/status_cache.h"

#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "base/threads/job.h"
#include "base/threads/thread_pool.h"

namespace shard {

struct KnownObjects : std::enable_shared_from_this<KnownObjects> {
  std::mutex mutex;
  std::map<std::string, ObjectInfo> objects;
  std::set<std::string> listed_folders;
  std::map<std::pair<std::string, std::string>, ListPage> pages;
};

namespace {

constexpr std::size_t min_paths_for_listing = 4;
/// About 20 MB.
constexpr std::size_t max_kept_pages = 100;

KnownObjects*& current_knowledge() {
  // NOLINTNEXTLINE(*-avoid-non-const-global-variables): StatusCache sets and restores it
  thread_local KnownObjects* known = nullptr;
  return known;
}

Url parent_of(Url url) {
  url.key = Path(url.key).parent_path();
  return url;
}

/// For work that only saves time. An outage would make the next request wait as long again.
void ignoring_refusals(const std::function<void()>& work) {
  try {
    work();
  } catch (const StoreError& error) {
    if (error.fault() == StoreFault::other) throw;
  }
}

}  // namespace

StatusCache::StatusCache()
    : known_(current_knowledge() != nullptr ? current_knowledge()->shared_from_this()
                                            : std::make_shared<KnownObjects>()),
      outer_(std::exchange(current_knowledge(), known_.get())) {}

StatusCache::~StatusCache() { current_knowledge() = outer_; }

std::optional<ObjectInfo> known_status(const Url& url) {
  KnownObjects* known = current_knowledge();
  if (known == nullptr) return std::nullopt;
  const std::scoped_lock lock(known->mutex);
  if (const auto found = known->objects.find(url.path()); found != known->objects.end())
    return found->second;
  // The nearest folder above that is known may rule it out.
  for (Url above = url; !above.key.empty();) {
    above = parent_of(above);
    if (known->listed_folders.contains(above.path())) return ObjectInfo();
    if (known->objects.contains(above.path())) break;
  }
  return std::nullopt;
}

ObjectInfo remote_status(const Url& url) {
  if (std::optional<ObjectInfo> known = known_status(url)) return *known;
  ObjectInfo info = store_of(url).status(url.key);
  KnownObjects* known = current_knowledge();
  if (known == nullptr) return info;
  const std::scoped_lock lock(known->mutex);
  return known->objects.emplace(url.path(), std::move(info)).first->second;
}

ListPage remote_page(const Url& folder, const std::string& page) {
  KnownObjects* known = current_knowledge();
  const std::pair name(folder.path().native(), page);
  if (known != nullptr) {
    const std::scoped_lock lock(known->mutex);
    if (const auto found = known->pages.find(name); found != known->pages.end())
      return found->second;
  }
  ListPage listed = store_of(folder).list({.prefix = folder.prefix(), .page = page});
  if (known == nullptr) return listed;
  const std::scoped_lock lock(known->mutex);
  if (known->pages.size() < max_kept_pages) known->pages[name] = listed;
  for (const auto& [key, info] : listed.objects) {
    if (stays_in_folder(key))
      known->objects.emplace(Url{folder.scheme, folder.root, key}.path(), info);
  }
  if (!listed.objects.empty()) known->objects.emplace(name.first, ObjectInfo{FileType::folder});
  if (listed.next.empty()) known->listed_folders.insert(name.first);
  return listed;
}

void StatusCache::list(const std::vector<Path>& folders, std::size_t max_pages) const {
  std::vector<Url> urls;
  for (const Path& folder : folders) {
    // The Hub lists a folder once anyway, and counts requests for those that do not exist.
    if (const auto url = Url::parse(folder); url && url->scheme == UrlScheme::s3)
      urls.push_back(*url);
  }
  for_each_remote(urls.size(), [&](std::size_t i) {
    ignoring_refusals([&] {
      std::string next = remote_page(urls[i], "").next;
      for (std::size_t pages = 1; pages < max_pages && !next.empty(); ++pages)
        next = remote_page(urls[i], next).next;
    });
  });
}

void StatusCache::prefetch(std::span<const Path> paths) const {
  std::vector<Url> unknown;
  std::map<Path, std::size_t> by_folder;
  for (const Path& path : paths) {
    const std::optional<Url> url = Url::parse(path);
    if (!url || known_status(*url)) continue;
    unknown.push_back(*url);
    ++by_folder[parent_of(*url).path()];
  }
  if (unknown.size() < min_paths_for_listing) return;
  for (const auto& [folder, count] : by_folder) {
    // A page costs one request, so this never takes more of them than asking for each path.
    if (count >= min_paths_for_listing) list({folder}, count);
  }
  for_each_remote(unknown.size(),
                  [&](std::size_t i) { ignoring_refusals([&] { remote_status(unknown[i]); }); });
}

void for_each_remote(std::size_t count, const std::function<void(std::size_t)>& work,
                     std::size_t threads) {
  if (count == 0) return;
  WorkCounter counter(count);
  std::atomic<bool> has_failed = false;
  ThreadPool pool({.max_threads = threads});
  for (std::size_t thread = 0; thread < std::min(threads, count); ++thread) {
    pool.add([&, known = current_knowledge()] {
      current_knowledge() = known;
      try {
        for (auto number = counter.next(); number && !has_failed; number = counter.next())
          work(*number);
      } catch (...) {
        has_failed = true;
        throw;
      }
    });
  }
  pool.wait();
}

}  // namespace shard
