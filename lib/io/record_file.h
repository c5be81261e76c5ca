#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "io/file.h"

namespace shard {

/// A scratch file of byte strings, written once in order and then read back by ranges.
class RecordFile {
 public:
  /// Reads the records between two offsets. Any number may work at once, after flush().
  class Reader {
   public:
    Reader(const RecordFile& records, std::uint64_t begin, std::uint64_t end,
           std::size_t buffer_bytes = 256 << 10)
        : file_(&records.file_), offset_(begin), end_(end), buffer_bytes_(buffer_bytes) {}

    /// The view lasts until the next call.
    std::optional<std::string_view> next();

   private:
    std::string_view take(std::size_t bytes);

    const File* file_;
    std::uint64_t offset_;
    std::uint64_t end_;
    std::size_t buffer_bytes_;
    std::string buffer_;
    std::size_t used_ = 0;
  };

  explicit RecordFile(File file) : file_(std::move(file)) {}

  void append(std::string_view record);
  void flush();
  /// The offset at which the next record will begin.
  [[nodiscard]] std::uint64_t size() const { return flushed_ + pending_.size(); }

 private:
  File file_;
  std::uint64_t flushed_ = 0;
  std::string pending_;
};

}  // namespace shard
