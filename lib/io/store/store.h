// Store: one bucket, web server or repository of the Hugging Face Hub.
#pragma once

#include <exception>
#include <vector>

#include "io/store/url.h"
#include "io/system.h"

namespace shard {

enum class StoreFault : std::uint8_t {
  missing,
  denied,    ///< For this object. Credentials that are wrong or have expired are `other`.
  changed,   ///< The object is not the version that the request was for.
  rejected,  ///< The store does not support the request.
  other,
};

class StoreError : public Error {
 public:
  StoreError(StoreFault fault, const Path& path, const std::string& message)
      : Error(ErrorKind::io, {.path = path}, message), fault_(fault) {}

  [[nodiscard]] StoreFault fault() const { return fault_; }

 private:
  StoreFault fault_;
};

/// Whether the error is the store's or the network's, and says nothing about the object.
inline bool is_outage(const Error& error) {
  const auto* remote = dynamic_cast<const StoreError*>(&error);
  return remote != nullptr && remote->fault() > StoreFault::denied;
}

struct ObjectInfo {
  FileType type = FileType::missing;
  std::uint64_t size = 0;
  std::string version{};               ///< An ETag, a date or a hash, as the server spells it.
  std::optional<std::uint32_t> crc{};  ///< The CRC32C that the server has recorded. From status().

  /// The version takes the place of the time.
  [[nodiscard]] FileStatus as_status() const;
};

struct ListedObject {
  std::string key;
  ObjectInfo info;
};

struct ListQuery {
  std::string prefix;         ///< Empty, or a folder's key and a slash.
  bool is_recursive = false;  ///< If not, the folders are listed, and not the objects in them.
  std::string start_after{};  ///< A store may ignore it.
  std::string page{};         ///< From the previous ListPage.
};

struct ListPage {
  std::vector<ListedObject> objects;
  std::string next;                 ///< Empty on the last page.
  bool can_start_anywhere = false;  ///< It is sorted by key, and the store knows `start_after`.
};

struct ObjectRead {
  std::string key;
  std::string version;  ///< If it is not empty, any other version is an error.
  std::uint64_t offset = 0;
  std::span<std::byte> into;
};

struct ReadOutcome {
  std::size_t bytes = 0;  ///< Fewer than were asked for only at the object's end.
  ObjectInfo info;
  std::exception_ptr failure;
};
using OnRead = std::function<void(const ReadOutcome&)>;

/// Thread-safe. Transient failures are retried. The others are thrown as a StoreError.
class Store {
 public:
  virtual ~Store() = default;

  virtual ObjectInfo status(const std::string& key) = 0;
  [[nodiscard]] virtual bool can_list() const { return true; }
  virtual ListPage list(const ListQuery& query) = 0;
  /// Does not wait for the data, and does not throw. Any thread may call `done`, which must not
  /// block.
  virtual void read(ObjectRead read, OnRead done) = 0;
  /// For reports, such as `S3 at http://127.0.0.1:9000`.
  [[nodiscard]] virtual std::string describe() const = 0;
};

/// A process makes each store on first use, from its environment at that time, and keeps it until
/// it ends. A forked child makes its own. Throws Error.
Store& store_of(const Url& url);

/// For a program that has been told to stop: from now on, a request that fails or falls silent is
/// not tried again, and no writer waits for another. A signal handler may call it.
void stop_waiting_for_stores();
bool waits_for_stores();

/// Makes store_of() return `fake` for a root, while it exists. For tests.
class StoreOverride {
 public:
  StoreOverride(Url root, Store& fake);
  StoreOverride(const StoreOverride&) = delete;
  StoreOverride& operator=(const StoreOverride&) = delete;
  ~StoreOverride();

 private:
  Url root_;
};

std::unique_ptr<Store> make_s3_store(const Url& root);
std::unique_ptr<Store> make_http_store(const Url& root);
std::unique_ptr<Store> make_hub_store(const Url& root);

}  // namespace shard
