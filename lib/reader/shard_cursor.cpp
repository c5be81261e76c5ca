#include "reader/shard_cursor.h"

#include <algorithm>

namespace shard {

std::uint64_t ShardCursor::read(std::uint64_t offset, std::uint64_t size,
                                const std::function<void(std::string_view)>& take) {
  std::uint64_t done = 0;
  while (done < size && fetch(offset + done, size - done)) {
    const auto part = std::string_view(piece_).substr(offset + done - piece_start_, size - done);
    take(part);
    done += part.size();
  }
  return done;
}

Bytes ShardCursor::read_into(std::uint64_t offset, std::span<std::byte> into) {
  if (shard_.type.is_uncompressed()) return into.first(file_.read_some(offset, into));
  auto out = into.begin();
  return into.first(read(offset, into.size(), [&](std::string_view part) {
    out = std::ranges::copy(as_bytes(part), out).out;
  }));
}

bool ShardCursor::fetch(std::uint64_t offset, std::uint64_t wanted) {
  const auto holds_it = [&] {
    return offset >= piece_start_ && offset - piece_start_ < piece_.size();
  };
  if (holds_it()) return true;
  if (shard_.type.is_uncompressed()) {
    piece_ = file_.read_text(offset, std::min<std::uint64_t>(wanted, 4 << 20));
    piece_start_ = offset;
  } else if (frames_) {
    const std::size_t frame = frames_->frame_at(offset);
    piece_ = frame < frames_->frames() ? frames_->expand(frame).value_or("") : "";
    piece_start_ = frames_->plain_start(frame);
  } else {
    return stream_to(offset);
  }
  return holds_it();
}

bool ShardCursor::stream_to(std::uint64_t offset) {
  if (!stream_ || offset < piece_start_) {
    stream_.reset();
    engine_ = make_inline_engine();
    stream_.emplace(*engine_, ring_.emplace(1, 256 << 10), shard_, file_);
    piece_.clear();
    piece_start_ = 0;
  }
  while (offset - piece_start_ >= piece_.size()) {
    const auto block = stream_->next();
    if (!block) return false;
    piece_start_ += piece_.size();
    piece_ = as_text(block->bytes);
  }
  return true;
}

}  // namespace shard
