// Fails each call to a store in turn, while a dataset in it is written, replaced or edited.
#include <shard/check.h>
#include <shard/edit.h>
#include <shard/pack.h>

#include "support/catch.h"
#include "support/memory_store.h"

namespace shard::test {
namespace {

const Runtime store_runtime{.threads = 1};
constexpr const char* stored_dataset = "s3://memory/ds";

/// Otherwise syncing the local mirror of the work would take most of the time.
class TemporaryFilesInMemory {
 public:
  TemporaryFilesInMemory() { setenv("TMPDIR", folder_.path().c_str(), 1); }
  TemporaryFilesInMemory(const TemporaryFilesInMemory&) = delete;
  TemporaryFilesInMemory& operator=(const TemporaryFilesInMemory&) = delete;
  ~TemporaryFilesInMemory() { setenv("TMPDIR", usual_.c_str(), 1); }

 private:
  Path usual_ = temporary_folder();
  TempFolder folder_{TempFolder::Place::memory};
};

PackOptions into_store(const char* source, std::uint64_t shards) {
  PackOptions options{.sources = {source}, .output = stored_dataset};
  options.shards = shards;
  return options;
}

TEST_CASE("an outage at any call leaves the old dataset or a way to the new one", "[crash]") {
  const bool adds = GENERATE(false, true);
  const bool loses_only_a_reply = GENERATE(false, true);
  const TemporaryFilesInMemory quick;
  MemoryStore store;
  for (const auto& [name, content] : make_tree(5, 600)) store.objects["old/" + name] = content;
  for (const auto& [name, content] : make_tree(4, 600, 2)) store.objects["new/n" + name] = content;
  pack(into_store("s3://memory/old", 3), store_runtime);
  const Tree before = store.objects;
  const auto run = [&](bool resumes) {
    PackOptions options = into_store("s3://memory/new", 2);
    options.overwrite = !adds;
    options.resume = resumes;
    adds ? add(options, store_runtime) : pack(options, store_runtime);
  };
  store.calls = 0;
  run(false);
  const Tree after = store.objects;

  for (std::size_t call = 0, calls = store.calls; call < calls; ++call) {
    CAPTURE(adds, loses_only_a_reply, call);
    store.objects = before;
    store.calls = 0;
    store.outage = {call, loses_only_a_reply ? call + 1 : MemoryStore::never, loses_only_a_reply};
    const std::optional<Error> error = error_of([&] { run(false); });
    store.outage = {};
    store.objects.erase("ds/.shardpack/lease");  // in place of waiting until it expires
    if (error) REQUIRE(error->kind() == ErrorKind::io);
    if (!error || store.objects.contains("ds/manifest.json")) {
      const CheckResult found = check({.inputs = {stored_dataset}}, store_runtime);
      REQUIRE(found.ok());
      REQUIRE((found.samples == (adds ? 9 : 4) || (error && found.samples == 5)));
    }
    run(true);
    REQUIRE((store.objects == after));
    // An upload whose start could not be noted is left, but it has no bytes.
    std::erase_if(store.uploads, [](const auto& upload) { return upload.second.empty(); });
    REQUIRE(store.uploads.empty());
  }
}

}  // namespace
}  // namespace shard::test
