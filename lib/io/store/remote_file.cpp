// Makes blocking reads and listings of a Store's calls.
#include "io/store/remote_file.h"

#include <future>

#include "formats/common/bytes.h"
#include "formats/common/text.h"
#include "io/store/status_cache.h"

namespace shard {
namespace {

constexpr std::size_t remote_request_bytes = 4 << 20;
constexpr std::size_t min_fetch_bytes = 16 << 10;
constexpr std::size_t max_fetch_ahead_bytes = 4 << 20;
constexpr std::size_t first_fetch_bytes = 1 << 20;

std::future<ReadOutcome> start_read(const Url& url, const std::string& version,
                                    std::uint64_t offset, std::span<std::byte> into) {
  const auto outcome = std::make_shared<std::promise<ReadOutcome>>();
  store_of(url).read({url.key, version, offset, into},
                     [outcome](const ReadOutcome& result) { outcome->set_value(result); });
  return outcome->get_future();
}

}  // namespace

std::size_t RemoteFile::fetch(std::uint64_t offset, std::span<std::byte> into) const {
  std::vector<std::future<ReadOutcome>> outcomes;
  for (std::size_t at = 0; at < into.size(); at += remote_request_bytes) {
    outcomes.push_back(
        start_read(url_, info_.version, offset + at,
                   into.subspan(at, std::min(remote_request_bytes, into.size() - at))));
  }
  for (const std::future<ReadOutcome>& outcome : outcomes) outcome.wait();
  std::size_t bytes = 0;
  for (std::future<ReadOutcome>& outcome : outcomes) {
    const ReadOutcome result = outcome.get();
    if (result.failure) std::rethrow_exception(result.failure);
    bytes += result.bytes;
  }
  if (bytes == into.size()) return bytes;
  throw StoreError(StoreFault::changed, url_.path(),
                   "this object became shorter while it was being read. Run the command again");
}

std::size_t RemoteFile::read(std::uint64_t offset, std::span<std::byte> into) {
  const std::uint64_t left = info_.size - std::min(offset, info_.size);
  into = into.first(std::min<std::uint64_t>(into.size(), left));
  if (into.empty()) return 0;
  std::unique_lock lock(mutex_);
  const auto ranges = ranges_;
  lock.unlock();

  std::size_t ahead = min_fetch_bytes;
  std::size_t replaced = 1;
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    if (!ranges[i] || offset < ranges[i]->offset) continue;
    const std::uint64_t at = offset - ranges[i]->offset;
    const std::string& held = ranges[i]->bytes;
    if (at < held.size()) {
      const std::size_t count = held.copy(reinterpret_cast<char*>(into.data()), into.size(), at);
      return count + read(offset + count, into.subspan(count));
    }
    // Skipping a few hundred kB takes less time than another request.
    if (at - held.size() > std::max<std::size_t>(held.size(), 512 << 10)) continue;
    ahead = std::min(4 * held.size(), max_fetch_ahead_bytes);
    replaced = i;
  }
  if (into.size() >= max_fetch_ahead_bytes) return fetch(offset, into);

  const auto range = std::make_shared<FetchedRange>();
  range->offset = offset;
  range->bytes.resize(std::min<std::uint64_t>(std::max(ahead, into.size()), left));
  fetch(offset, std::as_writable_bytes(std::span(range->bytes)));
  lock.lock();
  ranges_ = {range, ranges[1 - replaced]};
  return range->bytes.copy(reinterpret_cast<char*>(into.data()), into.size());
}

std::shared_ptr<RemoteFile> RemoteFile::open_and_fetch(const Url& url) {
  std::optional<ObjectInfo> info = known_status(url);
  if (!info) {
    const auto start = std::make_shared<FetchedRange>(0, std::string(first_fetch_bytes, '\0'));
    const ReadOutcome outcome =
        start_read(url, {}, 0, std::as_writable_bytes(std::span(start->bytes))).get();
    if (outcome.info.type == FileType::file) {
      start->bytes.resize(outcome.bytes);
      const auto file = std::make_shared<RemoteFile>(url, outcome.info);
      file->ranges_[0] = start;
      return file;
    }
    try {
      if (outcome.failure) std::rethrow_exception(outcome.failure);
    } catch (const StoreError& error) {
      if (error.fault() == StoreFault::missing) return nullptr;
      if (error.fault() != StoreFault::denied) throw;
    }
    info = remote_status(url);  // it is empty, or the store denies what does not exist
  }
  return info->type == FileType::file ? std::make_shared<RemoteFile>(url, *info) : nullptr;
}

void RemoteFile::forget() {
  const std::scoped_lock lock(mutex_);
  ranges_ = {};
}

std::optional<std::vector<ListedObject>> RemoteFile::list_more() {
  const std::scoped_lock lock(mutex_);
  if (!next_page_) return std::nullopt;
  const std::string prefix = url_.prefix();
  ListPage page = remote_page(url_, *next_page_);
  next_page_ = page.next.empty() ? std::nullopt : std::optional(page.next);
  // A console marks a folder with an object named like it. No path could name the others.
  std::erase_if(page.objects, [&](const ListedObject& object) {
    const std::string_view name =
        std::string_view(object.key).substr(std::min(prefix.size(), object.key.size()));
    return !stays_in_folder(name) || name != base_name(name);
  });
  return std::move(page.objects);
}

}  // namespace shard
