// Where a shard's plain bytes go: into its file as they are, compressed, or as Parquet.
#pragma once

#include <functional>

#include "formats/row/row.h"
#include "formats/shard/format_traits.h"
#include "io/appender.h"
#include "io/engine/engine_selector.h"

namespace shard {

/// How the shards of a dataset are written.
struct OutputFormat {
  ShardType type;
  /// That of the file, or for Parquet, of its pages.
  Codec codec = Codec::none;
  int level = 0;
  std::vector<row::Column> columns;  ///< All fields, sorted.
  std::vector<std::string> classes;
};

/// What the writer of one shard works with. What it refers to must outlive the writer.
struct WriterContext {
  const OutputFormat& target;
  EngineSelector& engines;
  BufferPool& pool;
  std::size_t frames_at_once = 1;  ///< For idle threads to share. It leaves no trace.
};

/// Every call may throw Error, after which only destruction is allowed.
class ShardSink {
 public:
  struct Stored {
    std::uint64_t bytes = 0;
    std::uint32_t crc = 0;
  };

  /// The first `head_bytes` are left out until finish(). Only MDS has any.
  static std::unique_ptr<ShardSink> open(const WriterContext& bench, const Path& path,
                                         std::uint64_t expected_bytes, std::size_t head_bytes = 0);

  virtual ~ShardSink() = default;

  /// As Appender::append().
  virtual void append(Buffer buffer, Bytes data) = 0;
  /// Returns a function that takes back all that is appended from now on, within one sample.
  [[nodiscard]] virtual std::function<void()> mark() = 0;
  /// Syncs the file. Describes it, unless it is the plain bytes.
  virtual std::optional<Stored> finish(std::string_view head) = 0;
};

/// Gathers small pieces into the pool's buffers, each placed as an Appender likes it.
class BufferedWriter {
 public:
  using Take = std::function<void(Buffer, Bytes)>;

  BufferedWriter(BufferPool& pool, std::size_t buffer_bytes, Take take)
      : pool_(pool), buffer_bytes_(buffer_bytes), take_(std::move(take)) {}

  void put(Bytes bytes);
  void flush();
  [[nodiscard]] std::uint64_t size() const { return flushed_ + filled_; }
  /// Goes on from another offset, forgetting what has not been flushed.
  void move_to(std::uint64_t offset);

 private:
  BufferPool& pool_;
  std::size_t buffer_bytes_;
  Take take_;
  Buffer buffer_;
  std::uint64_t flushed_ = 0;
  std::size_t filled_ = 0;
};

}  // namespace shard
