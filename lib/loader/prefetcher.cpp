// Splits each shuffle window into chunks, and reads them on a pool of threads.
#include "loader/prefetcher.h"

namespace shard::loading {

/// Opens a shard at the first read. Thread-safe if the shard is uncompressed.
class ChunkReader {
 public:
  explicit ChunkReader(ShardFile file) : file_(std::move(file)) {}

  /// Whether chunks must be read one at a time, and preferably in order.
  [[nodiscard]] bool is_serial() const { return !file_.type.is_uncompressed(); }

  /// Damage becomes the chunk's `faults`. Any other failure throws Error, as does an edit.
  void read(Chunk& chunk, Loader& loader) {
    try {
      read_or_record_faults(chunk, loader);
    } catch (const Error&) {
      loader.catalog().require_unchanged(chunk.shard);
      throw;
    }
    if (!chunk.faults.empty()) loader.catalog().require_unchanged(chunk.shard);
  }

 private:
  void read_or_record_faults(Chunk& chunk, Loader& loader) {
    if (const std::scoped_lock lock(mutex_); !reader_ && !fault_) {
      try {
        index_ = loader.catalog().index(chunk.shard);
        require_present(file_);
        reader_.emplace(file_);
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::data) throw;
        fault_ = error;
      }
    }
    if (fault_) {
      for (std::size_t i = 0; i < chunk.count; ++i) chunk.faults.emplace(chunk.first + i, *fault_);
      return;
    }
    chunk.index = index_;
    const auto allocate = [&](std::size_t bytes) { return loader.slabs().take(bytes); };
    loader.counters.bytes_read += reader_->read(chunk, allocate);
  }

  ShardFile file_;
  std::mutex mutex_;
  std::shared_ptr<const Index> index_;
  std::optional<Error> fault_;  ///< The shard is missing, or its index is damaged.
  std::optional<ShardReader> reader_;
};

Prefetcher::Prefetcher(std::shared_ptr<Loader> loader, const Sampler& sampler, std::uint64_t taken)
    : loader_(std::move(loader)),
      sampler_(sampler),
      readers_({.max_threads = Sampler::max_streams, .abandon_stuck_threads = true}) {
  const auto [window, position] = sampler.find(taken);
  next_window_ = window;
  if (window < sampler.windows()) begin_window(position);
}

SampleRef Prefetcher::next() {
  // Wait until most of the previous window is released, or three windows would be in memory.
  if (samples_.size() <= loader_->options().sampler.window_samples / 2 &&
      next_window_ < sampler_.windows()) {
    begin_window(0);
  }
  SampleRef ref = std::move(samples_.front());
  samples_.pop_front();
  return ref;
}

SampleRef Prefetcher::fetch(std::uint64_t number) {
  const auto [shard, sample] = loader_->catalog().locate(number);
  SampleRange range{.shard = shard, .first = sample, .count = 1};
  ReadStream stream;
  return {begin_chunk(range, stream), sample, true};
}

void Prefetcher::begin_window(std::uint64_t skipped) {
  ShuffleWindow window = sampler_.window(next_window_++);
  std::vector<SampleRef> samples(window.order.size());
  std::array<std::deque<std::pair<SampleRange, std::size_t>>, Sampler::max_streams> due;
  std::size_t left = 0;
  for (const SampleRange& range : window.ranges) {
    due.at(range.stream).emplace_back(range, left);
    left += range.count;
  }
  // Round-robin over the streams, since the chunks of a compressed stream are read serially.
  for (std::size_t stream = 0; left > 0; stream = (stream + 1) % due.size()) {
    if (due[stream].empty()) continue;
    auto& [range, position] = due[stream].front();
    const std::shared_ptr<const Chunk> chunk = begin_chunk(range, streams_.at(stream));
    for (std::size_t i = 0; i < chunk->count; ++i) {
      samples[position++] = {chunk, chunk->first + i, window.is_padding};
    }
    left -= chunk->count;
    if (range.count == 0) due[stream].pop_front();
  }
  for (const std::uint32_t position : std::span(window.order).subspan(skipped))
    samples_.push_back(std::move(samples[position]));
}

std::shared_ptr<const Chunk> Prefetcher::begin_chunk(SampleRange& range, ReadStream& stream) {
  const Catalog& catalog = loader_->catalog();
  if (!stream.reader || stream.shard != range.shard) {
    stream = {range.shard, std::make_shared<ChunkReader>(catalog.shard(range.shard))};
  }
  const std::uint64_t count = chunk_samples(catalog.manifest().shards[range.shard], range.count);
  auto chunk = std::make_shared<Chunk>(SampleChunk{range.first, count}, range.shard);
  range.first += count;
  range.count -= count;
  chunk->is_read = readers_.submit([loader = loader_, before = stream, chunk] {
    if (before.last_read.valid() && before.reader->is_serial()) before.last_read.get();
    before.reader->read(*chunk, *loader);
  });
  stream.last_read = chunk->is_read;
  return chunk;
}

}  // namespace shard::loading
