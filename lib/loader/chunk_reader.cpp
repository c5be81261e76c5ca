// Queues the chunks of each stream, and serves the queues on a pool of threads.
#include "loader/chunk_reader.h"

#include <algorithm>
#include <deque>

#include "loader/chunk_source.h"

namespace shard::loading {
namespace {

constexpr std::size_t reading_threads = 8;
/// How many of a Loader's reads the storage works on at once.
constexpr unsigned engine_depth = 32;
/// As many again wait in the engine, which submits them as soon as others complete. If they were
/// begun only once those were verified, the disk would be idle for a tenth of the time.
constexpr std::size_t max_begun_reads = std::size_t{2} * engine_depth;

}  // namespace

/// A chunk, with the promise behind its `is_read`.
struct ChunkOrder {
  std::shared_ptr<Chunk> chunk;
  std::promise<void> is_read;
  std::exception_ptr failure;

  /// Runs a step of the read, unless an earlier one has failed.
  void attempt(const std::function<void()>& step) {
    try {
      if (!failure) step();
    } catch (...) {
      failure = std::current_exception();
    }
  }

  void fulfil() {
    // An edit of the dataset explains any failure, and is the better error.
    if (const std::exception_ptr first = failure; first || !chunk->faults.empty()) {
      failure = nullptr;
      attempt([&] { chunk->catalog->require_unchanged(chunk->shard); });
      if (!failure) failure = first;
    }
    chunk.reset();  // first, so that whoever waits can free the memory
    failure ? is_read.set_exception(failure) : is_read.set_value();
  }
};

/// The chunks that one stream wants from one shard. Thread-safe.
///
/// Only a running serve() owns reads that are in flight, and with them their memory, file and
/// engine. So a thread that is stuck on a dead mount can be abandoned, and nobody else waits.
class ChunkQueue {
 public:
  ChunkQueue(std::shared_ptr<ReadResources> resources, std::shared_ptr<EngineSelector> engines,
             std::stop_token closing)
      : resources_(std::move(resources)),
        engines_(std::move(engines)),
        closing_(std::move(closing)) {}

  /// `depth` is how many reads the queue may have with the engine.
  void add(const std::shared_ptr<Chunk>& chunk, std::size_t depth) {
    const std::scoped_lock lock(mutex_);
    depth_ = depth;
    chunk->is_read = orders_.emplace_back(chunk).is_read.get_future();
  }

  /// Call it once for each add().
  void serve() {
    std::unique_lock opening(open_mutex_);
    std::unique_lock lock(mutex_);
    if (is_draining_ || orders_.empty()) return;
    std::deque<StartedOrder> started;
    ChunkOrder& first = take(started).order;
    lock.unlock();
    first.attempt([&] {
      if (!source_) source_ = std::make_unique<ChunkSource>(*first.chunk, *resources_, *engines_);
    });
    const bool drains = source_ && !source_->is_parallel();
    lock.lock();
    is_draining_ = drains;
    lock.unlock();
    opening.unlock();

    begin(started.front());
    if (!drains) finish_oldest(started);
    while (drains && begin_more(started)) finish_oldest(started);
  }

 private:
  struct StartedOrder {
    ChunkOrder order;
    EngineRead pending;  // destroyed first
  };

  /// Needs the mutex.
  StartedOrder& take(std::deque<StartedOrder>& started) {
    started.emplace_back().order = std::move(orders_.front());
    orders_.pop_front();
    return started.back();
  }

  void begin(StartedOrder& next) {
    next.order.attempt([&] { source_->begin(*next.order.chunk, next.pending); });
  }

  /// Returns false, and ends the draining, if no read is left to finish.
  bool begin_more(std::deque<StartedOrder>& started) {
    std::unique_lock lock(mutex_);
    const std::size_t depth = source_->overlaps() ? depth_ : 1;
    while (started.size() < depth && !orders_.empty() && !closing_.stop_requested()) {
      StartedOrder& next = take(started);
      lock.unlock();
      begin(next);
      lock.lock();
    }
    return is_draining_ = !started.empty();
  }

  void finish_oldest(std::deque<StartedOrder>& started) {
    ChunkOrder& order = started.front().order;
    order.attempt([&] { source_->finish(*order.chunk, started.front().pending); });
    order.fulfil();
    started.pop_front();
  }

  std::shared_ptr<ReadResources> resources_;
  std::shared_ptr<EngineSelector> engines_;
  std::stop_token closing_;
  std::mutex open_mutex_;
  std::unique_ptr<ChunkSource> source_;
  std::mutex mutex_;  ///< Never held during I/O.
  std::deque<ChunkOrder> orders_;
  std::size_t depth_ = 1;
  bool is_draining_ = false;  ///< One thread takes all orders, until there are none.
};

std::shared_ptr<EngineSelector> make_loader_engines(IoEngine wanted, unsigned loaders) {
  return std::make_shared<EngineSelector>(wanted, loaders, loaders * engine_depth);
}

ChunkReaders::ChunkReaders(std::shared_ptr<ReadResources> resources)
    : resources_(std::move(resources)),
      engines_(resources_->options.engines),
      threads_({.max_threads = reading_threads, .abandon_stuck_threads = true}) {
  if (!engines_) engines_ = make_loader_engines(IoEngine::automatic, 1);
}

void ChunkReaders::start(const std::shared_ptr<Chunk>& chunk, std::optional<std::size_t> stream) {
  ReadStream single;
  ReadStream& own = stream ? streams_[*stream] : single;
  const std::pair shard(chunk->dataset, chunk->shard);
  if (!own.queue || own.dataset_and_shard != shard)
    own = {shard, std::make_shared<ChunkQueue>(resources_, engines_, closing_.get_token())};
  own.queue->add(chunk,
                 max_begun_reads / std::clamp<std::size_t>(streams_.size(), 1, reading_threads));
  if (!threads_.try_add([queue = own.queue] { queue->serve(); })) own.queue->serve();
}

}  // namespace shard::loading
