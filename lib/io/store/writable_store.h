// WritableStore: a Store that also takes objects, whole or in parts.
#pragma once

#include <future>

#include "formats/common/bytes.h"
#include "io/store/store.h"

namespace shard {

/// A multipart upload. Nobody sees its object until it is completed.
struct Upload {
  struct UploadedPart {
    std::string etag;
    std::uint32_t crc = 0;
  };

  std::string key;
  std::string id;
  bool has_checksums = false;  ///< The store verifies the CRC32C of each part, and of the whole.
  std::vector<UploadedPart> parts{};
  std::uint64_t size = 0;
  std::uint32_t crc = 0;
};

/// The version that an object must have for a write to happen. Empty means that it must not exist.
/// Some stores ignore the condition.
using WriteCondition = std::optional<std::string>;

class WritableStore : public Store {
 public:
  static constexpr std::size_t max_parts = 10'000;

  /// Returns the new version, or nothing if the condition did not hold. That can also mean that an
  /// earlier attempt of this very call has succeeded.
  virtual std::optional<std::string> put(const std::string& key, Bytes content,
                                         const WriteCondition& condition) = 0;
  /// A missing object is no error.
  virtual void remove(const std::string& key) = 0;

  virtual Upload begin_upload(const std::string& key) = 0;
  /// Parts count from 0, and one that is sent again replaces the earlier one. `content` must stay
  /// until the future is ready.
  virtual std::future<Upload::UploadedPart> put_part(const Upload& upload, std::size_t number,
                                                     Bytes content) = 0;
  /// Whether the upload can still be completed.
  virtual bool is_pending(const Upload& upload) = 0;
  /// Returns false if the upload is not pending, for example because it has been completed.
  virtual bool complete(const Upload& upload) = 0;
  /// An upload that is not pending is no error.
  virtual void abort(const Upload& upload) = 0;
};

/// Throws a usage Error for a store that can only be read.
WritableStore& writable_store_of(const Url& url);

}  // namespace shard
