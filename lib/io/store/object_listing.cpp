// Divides a listing into ranges of keys as it goes, since nobody knows beforehand where the keys
// are.
#include "io/store/object_listing.h"

#include "base/threads/thread_pool.h"
#include "formats/common/text.h"

namespace shard {
namespace {

std::size_t shared_start(std::string_view a, std::string_view b) {
  return static_cast<std::size_t>(std::ranges::mismatch(a, b).in1 - a.begin());
}

class ObjectLister {
 public:
  ObjectLister(const Url& folder, const std::function<void(std::span<const ListedObject>)>& take,
               std::size_t threads)
      : store_(store_of(folder)),
        prefix_(folder.prefix()),
        take_(take),
        pool_({.max_threads = threads}) {}

  void run() {
    pool_.add([this] { list_range({}, {}); });
    pool_.wait();
  }

 private:
  /// The keys above `after`, up to and including `last`. An empty bound is none.
  void list_range(const std::string& after, std::string last) {
    ListQuery query{.prefix = prefix_, .is_recursive = true, .start_after = after};
    for (std::size_t pages = 1;; ++pages) {
      ListPage page = store_.list(query);
      if (!page.can_start_anywhere && !(after.empty() && last.empty())) {
        throw StoreError(StoreFault::other, prefix_,
                         "the server lists some objects in order and others not, so some could be "
                         "missed. List the files with --files-from instead");
      }
      const auto is_beyond = [&](const ListedObject& object) {
        return !last.empty() && object.key > last;
      };
      const bool is_done = page.next.empty() || std::ranges::any_of(page.objects, is_beyond);
      std::erase_if(page.objects, [&](const ListedObject& object) {
        return object.key <= after || is_beyond(object);
      });
      if (!is_done && pages > 1 && page.can_start_anywhere && page.objects.size() > 1)
        share_out(page.objects.front().key, page.objects.back().key, last);
      take_(page.objects);
      if (is_done) return;
      query.page = std::move(page.next);
    }
  }

  /// Hands the far end of a range to idle threads, and lowers `last`. If a page went from
  /// `img/40100` to `img/41099`, the bounds are `img0`, `img/5` and so on: each about ten times as
  /// near.
  void share_out(const std::string& first, const std::string& reached, std::string& last) {
    const std::size_t deepest = shared_start(first, reached);
    for (std::size_t at = std::max(prefix_.size(), shared_start(reached, last)); at < deepest;
         ++at) {
      if (reached[at] < ' ' || reached[at] >= '~' || !is_ascii(reached[at])) continue;
      const std::string bound = reached.substr(0, at) + static_cast<char>(reached[at] + 1);
      // Some stores take a bound for a path, and refuse one that ends in these.
      if (bound.ends_with('.') || bound.ends_with('/') || (!last.empty() && bound >= last))
        continue;
      if (!pool_.add_if_idle([this, bound, last] { list_range(bound, last); })) return;
      last = bound;
    }
  }

  Store& store_;
  std::string prefix_;
  const std::function<void(std::span<const ListedObject>)>& take_;
  ThreadPool pool_;  // last: joined before the rest is destroyed
};

}  // namespace

void list_objects(const Url& folder, const std::function<void(std::span<const ListedObject>)>& take,
                  std::size_t threads) {
  ObjectLister(folder, take, threads).run();
}

}  // namespace shard
