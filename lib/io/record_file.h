#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "io/file.h"

namespace shard {

class DamagedRecord : public Error {
 public:
  explicit DamagedRecord(const Path& path);
};

/// A file of byte strings, each with a checksum, written once in order and read back by ranges.
class RecordFile {
 public:
  /// Reads the records between two offsets. Any number may work at once, after flush().
  class Reader {
   public:
    Reader(const RecordFile& records, std::uint64_t begin, std::uint64_t end,
           std::size_t buffer_bytes = 256 << 10)
        : file_(&records.file_), offset_(begin), end_(end), buffer_bytes_(buffer_bytes) {}

    /// The view lasts until the next call. Throws Error, also for a damaged record.
    std::optional<std::string_view> next();
    /// Of the record that next() will give.
    [[nodiscard]] std::uint64_t offset() const { return offset_ - (buffer_.size() - used_); }

   private:
    std::string_view take(std::size_t bytes);
    [[noreturn]] void damaged() const;

    const File* file_;
    std::uint64_t offset_;
    std::uint64_t end_;
    std::size_t buffer_bytes_;
    std::string buffer_;
    std::size_t used_ = 0;
  };

  /// `file` holds `bytes` of records already.
  explicit RecordFile(File file, std::uint64_t bytes = 0)
      : file_(std::move(file)), flushed_(bytes) {}

  void append(std::string_view record);
  void flush();
  /// Flushes, durably.
  void sync();
  [[nodiscard]] Reader reader() const { return {*this, 0, flushed_}; }
  /// The offset at which the next record will begin.
  [[nodiscard]] std::uint64_t size() const { return flushed_ + pending_.size(); }

 private:
  File file_;
  std::uint64_t flushed_ = 0;
  std::string pending_;
};

/// These two are for a file of one record. The first syncs it. The second gives nothing if there
/// is no such file, and throws Error for a damaged one.
void save_record(const Path& path, std::string_view record);
std::optional<std::string> load_record(const Path& path);

}  // namespace shard
