// The ShardSinks: for files and uploads, and on top of those for compression and Parquet.
#include "writer/shard_sink.h"

#include <algorithm>
#include <utility>

#include "formats/common/crc32c.h"
#include "formats/compress/frames.h"
#include "formats/tfrecord/tfrecord.h"
#include "parquet/component.h"
#include "writer/remote/remote_staging.h"

namespace shard {
namespace {

constexpr std::size_t write_bytes = 2 << 20;

class FileSink final : public ShardSink {
 public:
  FileSink(const WriterContext& context, const Path& path, std::uint64_t expected_bytes,
           std::size_t header_bytes)
      : file_(File::create(path)),
        appender_(context.engines.choose(file_.lives_in_memory()), file_, context.pool) {
    // Allocating page cache costs more than the copy into it, and evicts data that others want.
    if (!file_.lives_in_memory() && file_.bypass_cache()) file_.reserve(expected_bytes);
    appender_.rewind({header_bytes - (header_bytes % page_bytes),
                      std::vector<std::byte>(header_bytes % page_bytes)});
  }

  void append(Buffer buffer, Bytes data) override { appender_.append(std::move(buffer), data); }

  std::function<void()> mark() override {
    return [this, mark = appender_.mark()] { appender_.rewind(mark); };
  }

  std::optional<Stored> finish(std::string_view header) override {
    appender_.finish();
    // Through the cache, since the header does not end at a page boundary.
    if (!header.empty()) File::open_or_create(file_.path()).write(0, as_bytes(header));
    file_.sync();
    return std::nullopt;
  }

 private:
  File file_;
  Appender appender_;
};

class UploadSink final : public ShardSink {
 public:
  UploadSink(const WriterContext& context, Path path, std::uint64_t expected_bytes,
             std::size_t header_bytes)
      : pool_(context.pool),
        path_(std::move(path)),
        writer_(context.remote->make_writer(context.name, expected_bytes, header_bytes)) {}

  void append(Buffer buffer, Bytes data) override {
    writer_->append(data);
    pool_.give(std::move(buffer));
  }

  std::function<void()> mark() override {
    return [this, mark = writer_->mark()] { writer_->rewind(mark); };
  }

  std::optional<Stored> finish(std::string_view header) override {
    save_upload(path_, writer_->finish(header));
    return std::nullopt;
  }

 private:
  BufferPool& pool_;
  Path path_;
  std::unique_ptr<ObjectWriter> writer_;
};

std::unique_ptr<ShardSink> open_plain_sink(const WriterContext& context, const Path& path,
                                           std::uint64_t expected_bytes, std::size_t header_bytes) {
  if (context.remote != nullptr)
    return std::make_unique<UploadSink>(context, path, expected_bytes, header_bytes);
  return std::make_unique<FileSink>(context, path, expected_bytes, header_bytes);
}

/// Frames begin at fixed offsets of the uncompressed bytes, so the file does not depend on the
/// batches.
class CompressingSink final : public ShardSink {
 public:
  CompressingSink(const WriterContext& context, const Path& path, std::uint64_t expected_bytes,
                  std::size_t header_bytes)
      : context_(context),
        codec_(context.target.codec),
        stored_header_bytes_(
            header_bytes == 0 ? 0 : uncompressed_frame(std::string(header_bytes, '\0')).size()),
        file_(open_plain_sink(context, path, expected_bytes, stored_header_bytes_)),
        pending_(context.frames_at_once * frame_bytes) {
    if (header_bytes > 0) {
      state_.frames.push_back({static_cast<std::uint32_t>(stored_header_bytes_),
                               static_cast<std::uint32_t>(header_bytes)});
    }
    store(file_header(codec_));
  }

  void append(Buffer buffer, Bytes data) override {
    while (!data.empty()) {
      const Bytes part = data.first(std::min(data.size(), pending_.size() - filled_));
      std::ranges::copy(part, pending_.data() + filled_);
      data = data.subspan(part.size());
      filled_ += part.size();
      if (filled_ == pending_.size()) compress();
    }
    context_.pool.give(std::move(buffer));
  }

  std::function<void()> mark() override {
    return [this, state = state_, pending = std::string(as_text(pending_.span().first(filled_))),
            rewind = file_->mark()] {
      rewind();
      state_ = state;
      filled_ = pending.copy(reinterpret_cast<char*>(pending_.data()), pending.size());
    };
  }

  std::optional<Stored> finish(std::string_view header) override {
    compress();
    if (const std::string padding = header.empty() ? "" : padding_frame(state_.frames);
        !padding.empty()) {
      state_.frames.push_back({static_cast<std::uint32_t>(padding.size())});
      store(padding);
    }
    store(file_trailer(codec_, state_.frames));
    const std::string stored_header = header.empty() ? "" : uncompressed_frame(header);
    file_->finish(stored_header);
    return Stored{stored_header.size() + state_.body.bytes,
                  crc32c_join(crc32c(as_bytes(stored_header)), state_.body.crc, state_.body.bytes)};
  }

 private:
  struct State {
    std::vector<Frame> frames;
    Stored body;  ///< All but the head.
  };

  [[nodiscard]] std::size_t offset_in_page() const {
    return (stored_header_bytes_ + state_.body.bytes) % page_bytes;
  }

  void compress() {
    const std::size_t count = divide_up(filled_, frame_bytes);
    const std::size_t first = state_.frames.size();
    const std::size_t begin = offset_in_page();
    state_.frames.resize(first + count);
    std::vector<Buffer> buffers(count);
    for (Buffer& buffer : buffers)
      buffer = context_.pool.take(max_stored_frame_bytes + (2 * page_bytes));
    parallel_each(count, 1, [&](std::size_t i) {
      const Bytes rest = pending_.span().first(filled_).subspan(i * frame_bytes);
      state_.frames[first + i] = compress_frame(
          codec_, context_.target.level, rest.first(std::min(rest.size(), frame_bytes)),
          buffers[i].span().subspan(begin, max_stored_frame_bytes));
    });
    for (std::size_t i = 0; i < count; ++i) {
      const Bytes stored = buffers[i].span().subspan(begin, state_.frames[first + i].stored_bytes);
      store(std::move(buffers[i]), stored);
    }
    filled_ = 0;
  }

  void store(std::string_view bytes) {
    if (bytes.empty()) return;
    Buffer buffer = context_.pool.take(bytes.size() + (2 * page_bytes));
    const std::span copy = buffer.span().first(bytes.size());
    std::ranges::copy(as_bytes(bytes), copy.begin());
    store(std::move(buffer), copy);
  }

  void store(Buffer buffer, Bytes bytes) {
    state_.body = {state_.body.bytes + bytes.size(), crc32c(bytes, state_.body.crc)};
    file_->append(std::move(buffer), bytes);
  }

  WriterContext context_;
  Codec codec_;
  std::size_t stored_header_bytes_;
  std::unique_ptr<ShardSink> file_;
  Buffer pending_;
  std::size_t filled_ = 0;
  State state_;
};

/// Receives the same records that reading the file will produce, so the index describes those.
class ParquetSink final : public ShardSink {
 public:
  ParquetSink(const WriterContext& context, const Path& path, std::uint64_t expected_bytes)
      : pool_(context.pool),
        path_(path),
        file_(open_plain_sink(context, path, expected_bytes, 0)),
        out_(pool_, write_bytes,
             [this](Buffer buffer, Bytes data) { file_->append(std::move(buffer), data); }) {
    const OutputFormat& target = context.target;
    call_arrow([&] {
      writer_ = parquet::component(path).create(
          {target.columns, target.classes, target.codec, target.level}, [this](Bytes bytes) {
            crc_ = crc32c(bytes, crc_);
            out_.put(bytes);
          });
    });
  }

  void append(Buffer buffer, Bytes data) override {
    pending_ += as_text(data);
    pool_.give(std::move(buffer));
    std::string_view rest = pending_;
    while (const std::optional<std::uint64_t> length = tfrecord::parse_header(rest)) {
      const std::uint64_t size = tfrecord::header_bytes + *length + tfrecord::footer_bytes;
      if (rest.size() < size) break;
      call_arrow([&] {
        tfrecord::parse_example(rest.substr(tfrecord::header_bytes, *length), row_);
        row_.key = row_.cells.front().stored;
        row_.cells.erase(row_.cells.begin());
        writer_->add(row_);
      });
      rest.remove_prefix(size);
      if (size > parquet::large_row_bytes) {
        std::string(rest).swap(pending_);  // frees the row before Arrow encodes its copy
        rest = pending_;
      }
      call_arrow([&] { writer_->flush_if_full(); });
    }
    pending_.erase(0, pending_.size() - rest.size());
    // Growing by doubling would take twice the memory of a large row.
    if (const std::optional<std::uint64_t> length = tfrecord::parse_header(pending_))
      pending_.reserve(*length + (2 * write_bytes));
  }

  std::function<void()> mark() override {
    return [this] { pending_.clear(); };
  }

  std::optional<Stored> finish(std::string_view /*header*/) override {
    call_arrow([&] { writer_->close(); });
    out_.flush();
    file_->finish({});
    return Stored{out_.size(), crc_};
  }

 private:
  void call_arrow(const std::function<void()>& call) const try {
    call();
  } catch (const FormatError& error) {
    throw Error(
        ErrorKind::data, {.path = path_},
        std::string("Arrow cannot write this shard: ") + error.what() + ". Choose another format");
  }

  BufferPool& pool_;
  Path path_;
  std::unique_ptr<ShardSink> file_;
  BufferedWriter out_;
  std::uint32_t crc_ = 0;
  std::unique_ptr<parquet::RowWriter> writer_;
  std::string pending_;
  row::Row row_;
};

}  // namespace

std::unique_ptr<ShardSink> ShardSink::open(const WriterContext& context, const Path& path,
                                           std::uint64_t expected_bytes, std::size_t header_bytes) {
  const ShardType type = context.target.type;
  if (type.is_parquet()) return std::make_unique<ParquetSink>(context, path, expected_bytes);
  if (type.is_uncompressed()) return open_plain_sink(context, path, expected_bytes, header_bytes);
  return std::make_unique<CompressingSink>(context, path, expected_bytes, header_bytes);
}

void BufferedWriter::put(Bytes bytes) {
  while (!bytes.empty()) {
    if (buffer_.size() == 0) buffer_ = pool_.take(buffer_bytes_);
    const std::size_t at = (flushed_ % page_bytes) + filled_;
    const Bytes part = bytes.first(std::min(bytes.size(), buffer_bytes_ - at));
    std::memcpy(buffer_.data() + at, part.data(), part.size());
    filled_ += part.size();
    bytes = bytes.subspan(part.size());
    if (at + part.size() == buffer_bytes_) flush();
  }
}

void BufferedWriter::flush() {
  if (filled_ == 0) return;
  const Bytes data = buffer_.span().subspan(flushed_ % page_bytes, filled_);
  flushed_ += std::exchange(filled_, 0);
  take_(std::exchange(buffer_, {}), data);
}

void BufferedWriter::move_to(std::uint64_t offset) {
  flushed_ = offset;
  filled_ = 0;
}

}  // namespace shard
