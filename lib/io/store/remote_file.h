// RemoteFile: what a File has in place of a descriptor when its path is a URL.
#pragma once

#include <mutex>

#include "io/store/store.h"

namespace shard {

/// An object at one version, or a folder. Thread-safe. Calls throw Error.
class RemoteFile {
 public:
  RemoteFile(Url url, ObjectInfo info) : url_(std::move(url)), info_(std::move(info)) {}

  /// For an object that will be read whole: one request both opens it and fetches its start. Null
  /// if there is no such object.
  static std::shared_ptr<RemoteFile> open_and_fetch(const Url& url);

  [[nodiscard]] const Url& url() const { return url_; }
  [[nodiscard]] const ObjectInfo& info() const { return info_; }

  /// A large read is split into parallel requests. Small reads that move forward fetch ahead.
  std::size_t read(std::uint64_t offset, std::span<std::byte> into);
  /// Drops what has been fetched ahead.
  void forget();

  /// The next objects and folders in this folder. Nothing at the end.
  std::optional<std::vector<ListedObject>> list_more();

 private:
  /// Bytes that were fetched ahead.
  struct FetchedRange {
    std::uint64_t offset = 0;
    std::string bytes;
  };

  std::size_t fetch(std::uint64_t offset, std::span<std::byte> into) const;

  Url url_;
  ObjectInfo info_;

  std::mutex mutex_;
  /// Two, since Parquet is read in two places at once.
  std::array<std::shared_ptr<const FetchedRange>, 2> ranges_;
  std::optional<std::string> next_page_ = "";
};

}  // namespace shard
