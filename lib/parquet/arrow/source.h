// ArrowSource: a ReadableFile as a file that Arrow can read.
#pragma once

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>

#include <algorithm>
#include <exception>

#include "io/readable_file.h"

namespace shard::parquet {

/// Keeps what the file throws, since Arrow reports a failed read and a damaged page alike.
class ArrowSource final : public arrow::io::RandomAccessFile {
 public:
  explicit ArrowSource(const ReadableFile& file) : file_(file) {}

  using RandomAccessFile::ReadAt;
  arrow::Result<std::int64_t> ReadAt(std::int64_t position, std::int64_t size, void* out) override {
    if (position < 0 || size < 0 || position > size_)
      return arrow::Status::Invalid("an offset points outside the file");
    try {
      return static_cast<std::int64_t>(
          file_.read_some(static_cast<std::uint64_t>(position),
                          {static_cast<std::byte*>(out), static_cast<std::size_t>(size)}));
    } catch (...) {
      failure_ = std::current_exception();
      return arrow::Status::IOError("the read failed");
    }
  }
  arrow::Result<std::int64_t> Read(std::int64_t size, void* out) override {
    ARROW_ASSIGN_OR_RAISE(const std::int64_t count, ReadAt(position_, size, out));
    position_ += count;
    was_read_past_end_ = was_read_past_end_ || count < size;
    return count;
  }
  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(std::int64_t size) override {
    ARROW_ASSIGN_OR_RAISE(
        const std::shared_ptr<arrow::ResizableBuffer> buffer,
        arrow::AllocateResizableBuffer(std::min(size, size_), arrow::system_memory_pool()));
    ARROW_ASSIGN_OR_RAISE(const std::int64_t count, Read(buffer->size(), buffer->mutable_data()));
    was_read_past_end_ = was_read_past_end_ || count < size;
    return arrow::SliceBuffer(buffer, 0, count);
  }
  arrow::Status Seek(std::int64_t position) override {
    position_ = position;
    return {};
  }
  [[nodiscard]] arrow::Result<std::int64_t> Tell() const override { return position_; }
  arrow::Result<std::int64_t> GetSize() override { return size_; }
  arrow::Status Close() override { return {}; }
  [[nodiscard]] bool closed() const override { return false; }

  [[nodiscard]] bool was_read_past_end() const { return was_read_past_end_; }
  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  const ReadableFile& file_;
  std::int64_t size_ = static_cast<std::int64_t>(file_.size());
  std::int64_t position_ = 0;
  bool was_read_past_end_ = false;
  std::exception_ptr failure_;
};

}  // namespace shard::parquet
