// Implements MemoryStore.
#include "support/memory_store.h"

#include "formats/common/crc32c.h"
#include "formats/common/text.h"

namespace shard::test {

template <class Effect>
auto MemoryStore::call(Effect effect) {
  const std::scoped_lock lock(mutex_);
  const std::size_t number = calls++;
  if (number < outage.first || number >= outage.end) return effect();
  if (outage.after_effect) effect();
  throw StoreError(StoreFault::other, "s3://memory", "the outage of a test");
}

ObjectInfo MemoryStore::info_of(const std::string& key) const {
  if (const auto found = objects.find(key); found != objects.end()) {
    return {FileType::file, found->second.size(), std::to_string(hash64(found->second)),
            crc32c(as_bytes(found->second))};
  }
  const auto next = objects.lower_bound(key + '/');
  const bool is_folder =
      key.empty() || (next != objects.end() && next->first.starts_with(key + '/'));
  return {is_folder ? FileType::folder : FileType::missing};
}

ObjectInfo MemoryStore::status(const std::string& key) {
  return call([&] { return info_of(key); });
}

ListPage MemoryStore::list(const ListQuery& query) {
  return call([&] {
    ListPage page{.can_start_anywhere = true};
    std::string last = std::max(query.page, query.start_after);
    for (auto at = last < query.prefix ? objects.lower_bound(query.prefix)
                                       : objects.upper_bound(last);
         at != objects.end() && at->first.starts_with(query.prefix);
         at = objects.upper_bound(last)) {
      if (page.objects.size() == page_keys) {
        page.next = last;
        break;
      }
      const std::string key = at->first.substr(
          0, query.is_recursive ? std::string::npos : at->first.find('/', query.prefix.size()));
      page.objects.push_back({key, info_of(key)});
      last = key == at->first ? key : key + "/\xFF";
    }
    return page;
  });
}

void MemoryStore::read(ObjectRead read, OnRead done) {
  ReadOutcome outcome;
  try {
    outcome = call([&] {
      const ObjectInfo info = info_of(read.key);
      if (info.type != FileType::file) throw StoreError(StoreFault::missing, read.key, "missing");
      if (!read.version.empty() && read.version != info.version)
        throw StoreError(StoreFault::changed, read.key, "changed");
      const std::size_t bytes =
          objects.at(read.key).copy(reinterpret_cast<char*>(read.into.data()), read.into.size(),
                                    std::min(read.offset, info.size));
      return ReadOutcome{bytes, info};
    });
  } catch (const Error&) {
    outcome.failure = std::current_exception();
  }
  done(outcome);
}

std::optional<std::string> MemoryStore::put(const std::string& key, Bytes content,
                                            const WriteCondition& condition) {
  return call([&]() -> std::optional<std::string> {
    if (condition && *condition != info_of(key).version) return std::nullopt;
    objects[key] = as_text(content);
    return info_of(key).version;
  });
}

void MemoryStore::remove(const std::string& key) {
  call([&] { objects.erase(key); });
}

Upload MemoryStore::begin_upload(const std::string& key) {
  return call([&] {
    return Upload{key, uploads.try_emplace(std::to_string(next_upload_++)).first->first};
  });
}

std::future<Upload::UploadedPart> MemoryStore::put_part(const Upload& upload, std::size_t number,
                                                        Bytes content) {
  std::promise<Upload::UploadedPart> part;
  try {
    call([&] { uploads.at(upload.id)[number] = as_text(content); });
    part.set_value({"", crc32c(content)});
  } catch (const Error&) {
    part.set_exception(std::current_exception());
  }
  return part.get_future();
}

bool MemoryStore::is_pending(const Upload& upload) {
  return call([&] { return uploads.contains(upload.id); });
}

bool MemoryStore::complete(const Upload& upload) {
  return call([&] {
    const auto parts = uploads.extract(upload.id);
    if (!parts) return false;
    std::string content;
    for (std::size_t number = 0; number < upload.parts.size(); ++number)
      content += parts.mapped().at(number);
    objects[upload.key] = std::move(content);
    return true;
  });
}

void MemoryStore::abort(const Upload& upload) {
  call([&] { uploads.erase(upload.id); });
}

}  // namespace shard::test
