// MemoryStore: a bucket in memory, whose calls can be made to fail from any one on.
#pragma once

#include <map>
#include <mutex>

#include "io/store/writable_store.h"
#include "support/files.h"

namespace shard::test {

/// While it exists, it is the store of `s3://memory`.
class MemoryStore final : public WritableStore {
 public:
  static constexpr std::size_t never = SIZE_MAX;

  /// Calls from `first` to just before `end` fail. With `after_effect`, only their replies are
  /// lost.
  struct Outage {
    std::size_t first = never;
    std::size_t end = never;
    bool after_effect = false;
  };

  // Change these only while no call runs.
  Tree objects;
  std::map<std::string, std::map<std::size_t, std::string>> uploads;
  std::size_t page_keys = 1000;
  std::size_t calls = 0;
  Outage outage;

  ObjectInfo status(const std::string& key) override;
  ListPage list(const ListQuery& query) override;
  void read(ObjectRead read, OnRead done) override;
  [[nodiscard]] std::string describe() const override { return "memory"; }

  std::optional<std::string> put(const std::string& key, Bytes content,
                                 const WriteCondition& condition) override;
  void remove(const std::string& key) override;
  Upload begin_upload(const std::string& key) override;
  std::future<Upload::UploadedPart> put_part(const Upload& upload, std::size_t number,
                                             Bytes content) override;
  bool is_pending(const Upload& upload) override;
  bool complete(const Upload& upload) override;
  void abort(const Upload& upload) override;

 private:
  /// Runs `effect` under the lock, or throws.
  template <class Effect>
  auto call(Effect effect);
  [[nodiscard]] ObjectInfo info_of(const std::string& key) const;

  std::mutex mutex_;
  std::size_t next_upload_ = 0;
  StoreOverride installed_{{UrlScheme::s3, "memory"}, *this};
};

}  // namespace shard::test
