// ObjectWriter: uploads an object from start to end, in parts of one size, with a few in flight.
#pragma once

#include <deque>
#include <map>

#include "base/memory/buffer.h"
#include "io/store/writable_store.h"

namespace shard {

/// Use from one thread. Every call may throw Error, after which only destruction is allowed.
class ObjectWriter {
 public:
  /// A position to return to.
  struct ObjectMark {
    std::uint64_t size = 0;
    std::string open_part;
  };
  /// Is called before the first part is sent, so that the upload can be aborted after a crash.
  using OnBegin = std::function<void(const Upload&)>;

  /// The memory that a writer takes, without its header.
  static std::uint64_t memory_for(std::uint64_t expected_bytes);

  /// The object may have up to four times the `expected_bytes`. The first `header_bytes` are left
  /// for the header.
  ObjectWriter(Url url, std::uint64_t expected_bytes, OnBegin on_begin,
               std::size_t header_bytes = 0);
  ObjectWriter(const ObjectWriter&) = delete;
  ObjectWriter& operator=(const ObjectWriter&) = delete;
  /// Waits for the parts in flight. It does not abort the upload.
  ~ObjectWriter();

  void append(Bytes bytes);
  [[nodiscard]] ObjectMark mark() const;
  /// Discards everything appended since `mark`.
  void rewind(const ObjectMark& mark);

  /// Sends the rest, and returns the upload, which is still to be completed.
  Upload finish(std::string_view header = {});
  /// In place of finish(): stores the object. One that fits in a part takes a single request.
  void store();

 private:
  struct PartInFlight {
    std::size_t number = 0;
    Buffer buffer;
    std::future<Upload::UploadedPart> result;
  };

  Buffer& buffer_of(std::size_t number);
  void send(std::size_t number);
  void await_parts(std::size_t max_in_flight);

  Url url_;
  WritableStore& store_;
  OnBegin on_begin_;
  std::size_t part_bytes_;
  std::size_t header_bytes_;
  std::uint64_t size_;
  Upload upload_;
  std::map<std::size_t, Buffer> unsent_;  ///< The open part, and those that the header is in.
  std::deque<PartInFlight> in_flight_;
  std::vector<Buffer> spare_;
};

/// Completes an upload, unless that has been done. Throws Error if the object is not the upload's.
void complete_upload(const Url& folder, const Upload& upload);

}  // namespace shard
