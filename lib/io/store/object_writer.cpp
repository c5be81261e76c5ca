// Implements ObjectWriter on a WritableStore's multipart uploads.
#include "io/store/object_writer.h"

#include <algorithm>

#include "base/message.h"
#include "formats/common/crc32c.h"
#include "io/file.h"

namespace shard {
namespace {

constexpr std::uint64_t min_part_bytes = 8 << 20;
constexpr std::size_t max_parts_in_flight = 3;

std::size_t part_bytes_for(std::uint64_t expected_bytes) {
  return std::max(min_part_bytes,
                  round_up(4 * expected_bytes / WritableStore::max_parts, min_part_bytes));
}

}  // namespace

std::uint64_t ObjectWriter::memory_for(std::uint64_t expected_bytes) {
  return std::min<std::uint64_t>(expected_bytes,
                                 (max_parts_in_flight + 1) * part_bytes_for(expected_bytes));
}

ObjectWriter::ObjectWriter(Url url, std::uint64_t expected_bytes, OnBegin on_begin,
                           std::size_t header_bytes)
    : url_(std::move(url)),
      store_(writable_store_of(url_)),
      on_begin_(std::move(on_begin)),
      part_bytes_(part_bytes_for(expected_bytes)),
      header_bytes_(header_bytes),
      size_(header_bytes) {}

ObjectWriter::~ObjectWriter() {
  for (const PartInFlight& part : in_flight_) {
    if (part.result.valid()) part.result.wait();
  }
}

Buffer& ObjectWriter::buffer_of(std::size_t number) {
  Buffer& buffer = unsent_[number];
  if (buffer.size() > 0) return buffer;
  if (spare_.empty()) return buffer = Buffer(part_bytes_);
  buffer = std::move(spare_.back());
  spare_.pop_back();
  return buffer;
}

void ObjectWriter::append(Bytes bytes) {
  while (!bytes.empty()) {
    const std::size_t number = size_ / part_bytes_;
    const std::size_t at = size_ % part_bytes_;
    const Bytes piece = bytes.first(std::min(bytes.size(), part_bytes_ - at));
    std::ranges::copy(piece, buffer_of(number).data() + at);
    bytes = bytes.subspan(piece.size());
    size_ += piece.size();
    if (size_ % part_bytes_ == 0 && number * part_bytes_ >= header_bytes_) send(number);
  }
}

void ObjectWriter::send(std::size_t number) {
  if (number >= WritableStore::max_parts)
    throw_usage_error(url_.path(), "this shard needs more than 10,000 parts. Make more shards");
  if (upload_.id.empty()) {
    upload_ = store_.begin_upload(url_.key);
    on_begin_(upload_);
  }
  PartInFlight& part = in_flight_.emplace_back(number, std::move(buffer_of(number)));
  unsent_.erase(number);
  const std::size_t bytes = std::min<std::uint64_t>(part_bytes_, size_ - (number * part_bytes_));
  part.result = store_.put_part(upload_, number, part.buffer.span().first(bytes));
  await_parts(max_parts_in_flight);
}

void ObjectWriter::await_parts(std::size_t max_in_flight) {
  for (; in_flight_.size() > max_in_flight; in_flight_.pop_front()) {
    PartInFlight& part = in_flight_.front();
    upload_.parts.resize(std::max(upload_.parts.size(), part.number + 1));
    upload_.parts[part.number] = part.result.get();
    spare_.push_back(std::move(part.buffer));
  }
}

ObjectWriter::ObjectMark ObjectWriter::mark() const {
  const auto open = unsent_.find(size_ / part_bytes_);
  if (open == unsent_.end()) return {size_};
  return {size_, std::string(as_text(open->second.span().first(size_ % part_bytes_)))};
}

void ObjectWriter::rewind(const ObjectMark& mark) {
  await_parts(0);  // or an old part could replace its successor
  size_ = mark.size;
  unsent_.erase(unsent_.lower_bound(divide_up(size_, part_bytes_)), unsent_.end());
  if (!mark.open_part.empty())
    std::ranges::copy(as_bytes(mark.open_part), buffer_of(size_ / part_bytes_).data());
}

Upload ObjectWriter::finish(std::string_view header) {
  for (std::size_t at = 0; at < header.size(); at += part_bytes_)
    std::ranges::copy(as_bytes(header.substr(at, part_bytes_)), buffer_of(at / part_bytes_).data());
  if (size_ == 0) buffer_of(0);
  while (!unsent_.empty()) send(unsent_.begin()->first);
  await_parts(0);
  upload_.parts.resize(std::max<std::size_t>(divide_up(size_, part_bytes_), 1));
  for (const Upload::UploadedPart& part : upload_.parts) {
    const std::uint64_t bytes = std::min<std::uint64_t>(part_bytes_, size_ - upload_.size);
    upload_.crc = crc32c_join(upload_.crc, part.crc, bytes);
    upload_.size += bytes;
  }
  return upload_;
}

void ObjectWriter::store() {
  if (upload_.id.empty()) {
    store_.put(url_.key, buffer_of(0).span().first(size_), std::nullopt);
  } else {
    complete_upload(url_, finish());
  }
}

void complete_upload(const Url& folder, const Upload& upload) {
  WritableStore& store = writable_store_of(folder);
  const Path path = Url{folder.scheme, folder.root, upload.key}.path();
  const bool was_pending = store.complete(upload);
  const ObjectInfo found = store.status(upload.key);
  // Without a checksum, only its bytes tell the upload from an older object of the same size.
  if (found.type == FileType::file && found.size == upload.size &&
      (found.crc ? found.crc == upload.crc : was_pending || crc_of_file(path) == upload.crc)) {
    return;
  }
  throw_usage_error(
      path,
      "the upload of this object was aborted or overtaken, by a lifecycle rule of the "
      "bucket or by another program. Delete the output folder, then pack again");
}

}  // namespace shard
