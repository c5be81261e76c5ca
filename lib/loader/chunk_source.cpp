// Chooses between direct I/O and the page cache for a shard, and reads its chunks.
#include "loader/chunk_source.h"

#include <pthread.h>

#include "io/page_cache.h"
#include "reader/scan/scan_settings.h"

namespace shard::loading {
namespace {

/// Smaller reads gain from the kernel's read-ahead, and aligning them would waste memory.
constexpr std::uint64_t min_direct_bytes = 64 << 10;

/// Whether the process has forked since the first call.
bool has_forked() {
  static std::atomic<bool> forked = false;
  [[maybe_unused]] static const int registered =
      pthread_atfork([] { forked = true; }, nullptr, nullptr);
  return forked;
}

/// Another program may keep a file in the cache, even one that exceeds this process's memory limit.
bool seems_cached(const File& file) {
  // At random places, because asking brings a page into the cache for the next epoch to find.
  Rng rng{nanoseconds_now()};
  const std::uint64_t size = std::max<std::uint64_t>(file.size(), 1);
  return std::ranges::all_of(
      std::array{rng.below(size), rng.below(size)},
      [&](std::uint64_t offset) { return is_cached(file, offset).value_or(false); });
}

bool gains_from_direct_io(const Chunk& first, const Index& index, const File& file) {
  const std::uint64_t bytes = index.start_of(index.samples()) / index.samples() * first.count;
  return bytes >= min_direct_bytes && !seems_cached(file);
}

}  // namespace

ChunkSource::ChunkSource(const Chunk& first, ReadResources& resources, EngineSelector& engines)
    : shard_(first.catalog->shard(first.shard)), resources_(resources) {
  try {
    if (is_url(shard_.path)) {
      for_each_remote(2, [&](std::size_t step) {
        if (step == 0) open_object(engines);
        if (step == 1) index_ = first.catalog->index(first.shard);
      });
    } else {
      index_ = first.catalog->index(first.shard);
      require_present(shard_);
      open(first, engines);
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::data) throw;
    fault_ = error;
  }
}

void ChunkSource::open_object(EngineSelector& engines) {
  std::unique_ptr<ReadableFile> file = open_present(shard_);
  if (resources_.cache) {
    reader_.emplace(shard_, resources_.cache->wrap(std::move(file), cache_tag(shard_)));
  } else if (!shard_.type.is_uncompressed()) {
    reader_.emplace(shard_, std::move(file));
  } else {
    engine_ = &engines.choose(true);  // any engine leaves the reads to the store
    file_ = std::move(file);
  }
}

void ChunkSource::open(const Chunk& first, EngineSelector& engines) {
  const std::optional<bool> bypass = resources_.options.bypass_cache;
  const bool is_plain = shard_.type.is_uncompressed();
  OpenShard opened = open_shard({.bypass_cache = bypass == true}, shard_, is_plain);
  if (opened.direct_refused) resources_.direct_refused = true;
  if (const File* file = opened.file->local(); file != nullptr && is_plain) {
    is_direct_ = bypass ? *bypass && !opened.direct_refused
                        : resources_.exceeds_cache && gains_from_direct_io(first, *index_, *file) &&
                              file->bypass_cache();
    if (!is_direct_) expect_sequential_reads(*file);
    Engine& engine = engines.choose(!is_direct_);
    if (engine.overlaps()) {
      has_forked();  // starts watching
      engine_ = &engine;
      file_ = std::move(opened.file);
      return;
    }
  }
  reader_.emplace(shard_, std::move(opened.file));
}

ChunkRead::Allocate ChunkSource::allocator(const Chunk& chunk) const {
  const std::align_val_t alignment{is_direct_ ? page_bytes : alignof(std::max_align_t)};
  if (!chunk.is_kept_long) {
    return [this](std::size_t bytes) {
      return is_direct_ ? resources_.slabs.take(bytes, page_bytes) : resources_.slabs.take(bytes);
    };
  }
  return [alignment](std::size_t bytes) {
    return std::shared_ptr<std::byte[]>(
        static_cast<std::byte*>(operator new(bytes, alignment)),
        [alignment](std::byte* memory) { operator delete(memory, alignment); });
  };
}

void ChunkSource::begin(Chunk& chunk, EngineRead& pending) {
  if (fault_) return;
  chunk.index = index_;
  if (!overlaps()) return;
  const ChunkRead& read =
      pending.read.emplace(chunk, is_direct_ ? page_bytes : 1, allocator(chunk));
  pending.transfer.requests = {
      Request::read(*file_->as_file(), read.offset(), read.memory(), read.wanted_bytes())};
  engine_->start(pending.transfer);
}

void ChunkSource::finish(Chunk& chunk, EngineRead& pending) {
  if (fault_) {
    for (std::size_t i = 0; i < chunk.count; ++i) chunk.faults.emplace(chunk.first + i, *fault_);
    return;
  }
  if (!pending.read) {
    resources_.bytes_read += reader_.value().read(chunk, allocator(chunk));
    return;
  }
  pending.transfer.wait();
  const Request& request = pending.transfer.requests.front();
  if (request.error() != 0) request.throw_error(file_->name());
  resources_.bytes_read += pending.read->finish(shard_, request.transferred());
  // On older kernels, a fork during a direct read can leave the data in the child's pages only.
  // From a store, the data may have been damaged on its way.
  if (!chunk.faults.empty() && ((is_direct_ && has_forked()) || file_->local() == nullptr))
    ShardReader(shard_).read(chunk, allocator(chunk));
}

}  // namespace shard::loading
