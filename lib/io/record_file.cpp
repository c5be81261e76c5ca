#include "io/record_file.h"

#include <algorithm>

namespace shard {

void RecordFile::append(std::string_view record) {
  constexpr std::size_t write_bytes = 256 << 10;
  put_text(pending_, record);
  if (pending_.size() >= write_bytes) flush();
}

void RecordFile::flush() {
  file_.write(flushed_, as_bytes(pending_));
  flushed_ += pending_.size();
  pending_.clear();
}

std::optional<std::string_view> RecordFile::Reader::next() {
  if (used_ == buffer_.size() && offset_ == end_) return std::nullopt;
  return take(load<std::uint32_t>(take(sizeof(std::uint32_t)).data()));
}

std::string_view RecordFile::Reader::take(std::size_t bytes) {
  if (buffer_.size() - used_ < bytes) {
    buffer_.erase(0, used_);
    used_ = 0;
    const std::size_t kept = buffer_.size();
    const std::size_t more =
        std::min<std::uint64_t>(std::max(bytes, buffer_bytes_) - kept, end_ - offset_);
    if (kept + more < bytes) {
      throw Error(ErrorKind::io, {.path = file_->path()},
                  "a scratch file came back damaged; check the disk, and run again");
    }
    buffer_.resize(kept + more);
    file_->read_exactly(offset_, std::as_writable_bytes(std::span(buffer_)).subspan(kept));
    offset_ += more;
  }
  used_ += bytes;
  return std::string_view(buffer_).substr(used_ - bytes, bytes);
}

}  // namespace shard
