// Makes each store of a process once.
#include "io/store/store.h"

#include <atomic>
#include <map>
#include <mutex>

#include "base/message.h"
#include "base/threads/of_process.h"
#include "io/store/writable_store.h"

namespace shard {
namespace {

struct StoreTable {
  std::mutex mutex;
  std::map<std::pair<UrlScheme, std::string>, Store*> stores;
};

// NOLINTNEXTLINE(*-avoid-non-const-global-variables): a signal handler sets it
constinit std::atomic<bool> has_stopped_waiting = false;

}  // namespace

void stop_waiting_for_stores() { has_stopped_waiting = true; }

bool waits_for_stores() { return !has_stopped_waiting; }

FileStatus ObjectInfo::as_status() const {
  // Far in the future, so that nothing waits for a clock to pass it.
  constexpr std::uint64_t not_a_time = std::uint64_t{1} << 63;
  std::string_view tag = version;
  // Some stores put quotes around an ETag in a reply, but not in a listing.
  if (tag.size() > 1 && tag.starts_with('"')) tag = tag.substr(1, tag.size() - 2);
  return {type, {size, type == FileType::file ? not_a_time | hash64(tag) : 0}};
}

Store& store_of(const Url& url) {
  auto& table = of_process<StoreTable>();
  const std::scoped_lock lock(table.mutex);
  Store*& store = table.stores[{url.scheme, url.root}];
  if (store != nullptr) return *store;
  const auto make = url.scheme == UrlScheme::s3    ? make_s3_store
                    : url.scheme == UrlScheme::hub ? make_hub_store
                                                   : make_http_store;
  return *(store = make({url.scheme, url.root}).release());
}

WritableStore& writable_store_of(const Url& url) {
  if (url.scheme != UrlScheme::s3) {
    throw_usage_error(url.path(),
                      "this URL can only be read. Write to s3://, or to a local folder that you "
                      "then upload");
  }
  return dynamic_cast<WritableStore&>(store_of(url));
}

StoreOverride::StoreOverride(Url root, Store& fake) : root_(std::move(root)) {
  const std::scoped_lock lock(of_process<StoreTable>().mutex);
  of_process<StoreTable>().stores[{root_.scheme, root_.root}] = &fake;
}

StoreOverride::~StoreOverride() {
  const std::scoped_lock lock(of_process<StoreTable>().mutex);
  of_process<StoreTable>().stores.erase({root_.scheme, root_.root});
}

}  // namespace shard
