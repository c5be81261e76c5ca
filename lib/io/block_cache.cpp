// Blocks are files named `TAG-NUMBER-SIZE`, dealt out to groups that each have a part of the limit.
#include "io/block_cache.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <mutex>
#include <thread>

#include "base/message.h"
#include "base/stopwatch.h"
#include "formats/common/bytes.h"

namespace shard {
namespace {

/// So that adding a block lists and locks only a part of the cache.
constexpr std::size_t cache_groups = 16;
/// A process that was stopped while it held a lock must not hold up the others for long.
constexpr double max_lock_wait_seconds = 0.2;

std::optional<File> try_to_open(const Path& path, int flags) {
  const long descriptor = os().open(AT_FDCWD, path.c_str(), flags);
  if (descriptor < 0) return std::nullopt;
  return File(static_cast<int>(descriptor), path);
}

std::optional<File> lock_group(const Path& group) {
  make_folder(group);
  std::optional<File> lock = File::open_or_create(group / "lock");
  for (const Stopwatch clock; !lock->try_lock(0, File::Lock::exclusive);) {
    if (clock.seconds() > max_lock_wait_seconds) return std::nullopt;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return lock;
}

}  // namespace

class BlockCache::CachedFile final : public ReadableFile {
 public:
  CachedFile(std::shared_ptr<const BlockCache> cache, std::unique_ptr<ReadableFile> remote,
             std::uint64_t tag)
      : cache_(std::move(cache)), remote_(std::move(remote)), tag_(tag) {}

  [[nodiscard]] const Path& name() const override { return remote_->name(); }
  [[nodiscard]] std::uint64_t size() const override { return remote_->size(); }

  [[nodiscard]] std::size_t read_some(std::uint64_t offset,
                                      std::span<std::byte> into) const override {
    std::size_t done = 0;
    while (done < into.size() && offset + done < size()) {
      const std::uint64_t number = (offset + done) / block_bytes;
      const std::size_t at = (offset + done) % block_bytes;
      const std::span piece =
          into.subspan(done, std::min(into.size() - done, size_of(number) - at));
      if (!read_stored(number, at, piece)) fetch(number, at, piece);
      done += piece.size();
    }
    return done;
  }

  void forget(std::uint64_t offset, std::uint64_t bytes) const override {
    remote_->forget(offset, bytes);
    const std::uint64_t end = std::min(offset + bytes, size());
    for (std::uint64_t number = offset / block_bytes; number * block_bytes < end; ++number)
      os().remove(path_of(number).c_str());
  }

 private:
  [[nodiscard]] std::size_t size_of(std::uint64_t number) const {
    return std::min<std::uint64_t>(block_bytes, size() - (number * block_bytes));
  }
  [[nodiscard]] Path path_of(std::uint64_t number) const {
    return cache_->folder_ / fmt::format("{:x}/{:016x}-{}-{}", (tag_ + number) % cache_groups, tag_,
                                         number, size_of(number));
  }

  [[nodiscard]] bool read_stored(std::uint64_t number, std::size_t at,
                                 std::span<std::byte> into) const {
    const std::optional<File> block = try_to_open(path_of(number), O_RDONLY);
    if (!block) return false;
    if (at == 0) futimens(block->descriptor(), nullptr);  // for the order of eviction
    return os().read(block->descriptor(), at, into) == static_cast<long>(into.size());
  }

  void fetch(std::uint64_t number, std::size_t at, std::span<std::byte> into) const {
    Stripe& stripe = stripes_[number % stripes_.size()];
    std::unique_lock lock(stripe.mutex);
    if (read_stored(number, at, into)) return;  // another thread has fetched it meanwhile
    if (stripe.refused == number || !store(number, {})) {
      stripe.refused = number;
      lock.unlock();
      std::ignore = remote_->read_some((number * block_bytes) + at, into);
      return;
    }
    const std::string block = remote_->read_text(number * block_bytes, size_of(number));
    block.copy(reinterpret_cast<char*>(into.data()), into.size(), at);
    if (!store(number, block)) stripe.refused = number;
  }

  /// Without `content`, only makes room.
  bool store(std::uint64_t number, std::string_view content) const {
    const Path path = path_of(number);
    // Only the holder of the lock writes it, so a crash leaves no more than one.
    const Path incoming = path.parent_path() / "incoming";
    std::optional<File> lock;
    try {
      lock = lock_group(path.parent_path());
      if (!lock) return false;
      remove_file(incoming);
      remove_file(path);  // it may be too short
      if (!cache_->make_room(path.parent_path(), size_of(number))) return false;
      if (content.empty()) return true;
      File::create(incoming).write(0, as_bytes(content));
      rename_file(incoming, path);
      return true;
    } catch (const Error&) {
      if (lock) os().remove(incoming.c_str());
      return false;
    }
  }

  struct Stripe {
    std::mutex mutex;                      ///< Held while a block is fetched.
    std::optional<std::uint64_t> refused;  ///< The last block for which there was no room.
  };

  std::shared_ptr<const BlockCache> cache_;
  std::unique_ptr<ReadableFile> remote_;
  std::uint64_t tag_;
  mutable std::array<Stripe, 8> stripes_;
};

std::uint64_t BlockCache::tag_of(const Path& path, std::uint64_t size, std::uint32_t crc) {
  return hash64(fmt::format("{} {} {}", size, crc, path.native()));
}

BlockCache::BlockCache(const Path& folder, std::uint64_t max_bytes,
                       std::set<std::uint64_t> own_tags)
    : own_tags_(std::move(own_tags)) {
  require_local_path(folder);
  // Each user has a folder, so that nobody's files shut out or mislead another.
  folder_ = absolute_path(folder) / fmt::format("shardpack-{}", geteuid());
  make_folder(folder_);
  if (chmod(folder_.c_str(), 0700) != 0)
    throw io_error(folder_, "use this folder as a cache", errno);
  if (max_bytes == 0) max_bytes = std::filesystem::space(folder_).capacity / 2;
  max_group_bytes_ = max_bytes / cache_groups;
}

std::unique_ptr<ReadableFile> BlockCache::wrap(std::unique_ptr<ReadableFile> remote,
                                               std::uint64_t tag) {
  return std::make_unique<CachedFile>(shared_from_this(), std::move(remote), tag);
}

bool BlockCache::make_room(const Path& group, std::uint64_t bytes) const {
  struct StoredBlock {
    Path path;
    std::uint64_t size = 0;
    bool is_own = false;
    std::uint64_t used = 0;
  };
  std::vector<StoredBlock> blocks;
  std::uint64_t total = 0;
  for (const std::string& name : list_folder(group)) {
    const std::optional<std::uint64_t> size = parse_unsigned(name.substr(name.rfind('-') + 1));
    std::uint64_t tag = 0;
    if (!size || *std::from_chars(name.data(), name.data() + name.size(), tag, 16).ptr != '-')
      continue;
    blocks.push_back({group / name, *size, own_tags_.contains(tag)});
    total += *size;
  }
  if (total + bytes <= max_group_bytes_) return true;
  for (StoredBlock& block : blocks)
    block.used = block.is_own ? UINT64_MAX : file_status(block.path).stamp.modified;
  std::ranges::sort(blocks, {}, &StoredBlock::used);
  for (const StoredBlock& block : blocks) {
    // Our own go only if an earlier run had a higher limit.
    if (total + (block.is_own ? 0 : bytes) <= max_group_bytes_) break;
    remove_file(block.path);
    total -= block.size;
  }
  return total + bytes <= max_group_bytes_;
}

}  // namespace shard
