// ShardSink: stores a shard's uncompressed bytes in its file: unchanged, compressed, or as Parquet.
#pragma once

#include "formats/shard/format_traits.h"
#include "io/appender.h"
#include "io/engine/engine_selector.h"

namespace shard {

class RemoteStaging;

/// How the shards of a dataset are written.
struct OutputFormat {
  ShardType type;
  Codec codec = Codec::none;  ///< Of the file or, for Parquet, of its pages.
  int level = 0;
  std::vector<row::Column> columns;  ///< All fields, sorted.
  std::vector<std::string> classes;
};

/// The resources of one ShardWriter. They must outlive it.
struct WriterContext {
  const OutputFormat& target;
  EngineSelector& engines;
  BufferPool& pool;
  std::size_t frames_at_once = 1;  ///< Compressed in parallel. The output does not depend on it.
  /// If set, the shard is uploaded as `name`, and its file only describes the upload.
  RemoteStaging* remote = nullptr;
  std::string name{};
};

/// Every call may throw Error, after which only destruction is allowed.
class ShardSink {
 public:
  struct Stored {
    std::uint64_t bytes = 0;
    std::uint32_t crc = 0;
  };

  /// The first `header_bytes` are left for the header, which finish() writes.
  static std::unique_ptr<ShardSink> open(const WriterContext& context, const Path& path,
                                         std::uint64_t expected_bytes,
                                         std::size_t header_bytes = 0);

  virtual ~ShardSink() = default;

  /// As Appender::append().
  virtual void append(Buffer buffer, Bytes data) = 0;
  /// Returns a function that undoes everything appended from now on, within one sample.
  [[nodiscard]] virtual std::function<void()> mark() = 0;
  /// Syncs the file. Returns its size and checksum, unless it is uncompressed.
  virtual std::optional<Stored> finish(std::string_view header) = 0;
};

/// Gathers small pieces into the pool's buffers, aligned so that an Appender need not move them.
class BufferedWriter {
 public:
  using Take = std::function<void(Buffer, Bytes)>;

  BufferedWriter(BufferPool& pool, std::size_t buffer_bytes, Take take)
      : pool_(pool), buffer_bytes_(buffer_bytes), take_(std::move(take)) {}

  void put(Bytes bytes);
  void flush();
  [[nodiscard]] std::uint64_t size() const { return flushed_ + filled_; }
  /// Continues at another offset, and discards what has not been flushed.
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
