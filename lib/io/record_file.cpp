// Implements RecordFile. Each record is stored after its 32-bit checksum and length.
#include "io/record_file.h"

#include <algorithm>

#include "formats/common/text.h"

namespace shard {
namespace {

constexpr std::size_t head_bytes = 2 * sizeof(std::uint32_t);

/// Not a CRC: on records of a hundred bytes, ISA-L's took a tenth of the planning time.
std::uint32_t checksum(std::string_view record) {
  return static_cast<std::uint32_t>(hash64(record));
}

}  // namespace

void RecordFile::append(std::string_view record) {
  constexpr std::size_t write_bytes = 256 << 10;
  put(pending_, checksum(record));
  put_text(pending_, record);
  if (pending_.size() >= write_bytes) flush();
}

void RecordFile::flush() {
  file_.write(flushed_, as_bytes(pending_));
  flushed_ += pending_.size();
  pending_.clear();
}

void RecordFile::sync() {
  flush();
  file_.sync();
}

std::optional<std::string_view> RecordFile::RangeReader::next() {
  if (used_ == buffer_.size() && offset_ == end_) return std::nullopt;
  const char* head = take(head_bytes).data();
  const auto expected = load<std::uint32_t>(head);
  const std::string_view record = take(load<std::uint32_t>(head + sizeof expected));
  if (checksum(record) != expected) throw DamagedRecord(file_->path());
  return record;
}

std::string_view RecordFile::RangeReader::take(std::size_t bytes) {
  if (buffer_.size() - used_ < bytes) {
    buffer_.erase(0, used_);
    used_ = 0;
    const std::size_t kept = buffer_.size();
    const std::size_t more =
        std::min<std::uint64_t>(std::max(bytes, buffer_bytes_) - kept, end_ - offset_);
    if (kept + more < bytes) throw DamagedRecord(file_->path());
    buffer_.resize(kept + more);
    const auto room = std::as_writable_bytes(std::span(buffer_)).subspan(kept);
    if (file_->read_some(offset_, room) != more) throw DamagedRecord(file_->path());
    offset_ += more;
  }
  used_ += bytes;
  return std::string_view(buffer_).substr(used_ - bytes, bytes);
}

void save_record(const Path& path, std::string_view record) {
  RecordFile file(File::create(path));
  file.append(record);
  file.sync();
}

std::optional<std::string> load_record(const Path& path) {
  const FileStatus status = file_status(path);
  if (status.type == FileType::missing) return std::nullopt;
  const RecordFile file(File::open(path), status.stamp.size);
  RecordFile::RangeReader reader = file.reader();
  const std::optional<std::string_view> record = reader.next();
  if (!record) throw DamagedRecord(path);
  return std::string(*record);
}

}  // namespace shard
