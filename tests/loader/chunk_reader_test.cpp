// The loader's reads, by every engine and with or without the page cache.
#include <fcntl.h>
#include <shard/pack.h>
#include <sys/wait.h>
#include <unistd.h>

#include <latch>
#include <thread>

#include "io/page_cache.h"
#include "loader/epoch.h"
#include "support/catch.h"
#include "support/files.h"

namespace shard::loading {
namespace {

/// A packed tree of two shards, each of several chunks.
struct ReadFixture {
  explicit ReadFixture(Compression compression = Compression::none) {
    test::save(scratch / "source", tree);
    PackOptions options{.sources = {scratch / "source"}, .output = scratch / "ds", .shards = 2};
    options.target.compression = compression;
    pack(options);
    catalog = std::make_shared<Catalog>(scratch / "ds");
  }

  [[nodiscard]] std::shared_ptr<LoaderCore> loader(ReadOptions read, double timeout = 300) const {
    return std::make_shared<LoaderCore>(
        DatasetList({catalog}),
        LoaderCoreOptions{.sampler = {.batch_size = 16, .window_samples = 200},
                          .read = std::move(read),
                          .replaces_corrupt = true,
                          .max_replaced = 1,
                          .timeout_seconds = timeout});
  }
  [[nodiscard]] Path shard(std::size_t number) const { return catalog->shard(number).path; }

  test::TempFolder scratch;
  test::Tree tree = test::make_tree(300, 60'000);
  std::shared_ptr<const Catalog> catalog;
};

struct EpochContent {
  test::Tree files;
  std::vector<std::string> errors;
};

EpochContent read_epoch(const std::shared_ptr<LoaderCore>& loader) {
  EpochContent content;
  Epoch epoch(loader, {}, [] {});
  while (const std::optional<LoadedBatch> batch = epoch.next()) {
    for (const Error& error : batch->replaced) content.errors.emplace_back(error.what());
    for (const SampleRef& ref : batch->samples) {
      const Index& index = *ref.chunk->index;
      for (const std::size_t member : index.members_of(ref.sample))
        content.files[index.source(ref.sample, member)] = ref.chunk->content(member);
    }
  }
  return content;
}

/// Only this engine's reads pass through System.
ReadOptions by_threads(std::optional<bool> bypass_cache) {
  return {bypass_cache, std::make_shared<EngineSelector>(IoEngine::threads, 2)};
}

/// Calls `before` ahead of each read of one file. A result other than 0 replaces the read's.
class ReadHook : public System {
 public:
  ReadHook(const Path& path, std::function<long(bool is_direct)> before)
      : inode_(file_status(path).stamp.inode), before_(std::move(before)) {}

  long read(int file, std::uint64_t offset, std::span<std::byte> into) override {
    FileStatus status;
    examine(file, "", status);
    const long result =
        status.stamp.inode == inode_ ? before_((fcntl(file, F_GETFL) & O_DIRECT) != 0) : 0;
    return result != 0 ? result : System::read(file, offset, into);
  }

 private:
  std::uint64_t inode_;
  std::function<long(bool)> before_;
  SystemOverride override_{*this};
};

/// Whether `holds` is true on one of a few tries, each after evicting the file. One try is not
/// enough, since a fast disk can deliver a page while is_cached() is still asking for it.
bool holds_when_evicted(const Path& path, const std::function<bool()>& holds) {
  for (int tries = 0; tries < 10; ++tries) {
    File::open(path).evict_from_cache();
    if (holds()) return true;
  }
  return false;
}

bool can_be_cold(const Path& path) {
  return File::open(path).bypass_cache() &&
         holds_when_evicted(path, [&] { return is_cached(File::open(path), 0) == false; });
}

TEST_CASE("every way of reading gives the same samples and finds the same damage", "[load]") {
  const ReadFixture data;
  const std::vector<ReadOptions> ways{{true}, by_threads(true), by_threads(false)};
  const std::shared_ptr<LoaderCore> plain = data.loader({});
  CHECK(read_epoch(plain).files == data.tree);
  for (const ReadOptions& way : ways) {
    const std::shared_ptr<LoaderCore> loader = data.loader(way);
    CHECK(read_epoch(loader).files == data.tree);
    // Larger chunks span a few more tar headers, but alignment is not counted.
    CHECK(loader->reads()->bytes_read - plain->reads()->bytes_read < 16384);
  }

  std::string bytes = test::slurp(data.shard(0));
  bytes[data.catalog->index(0)->extent(20).offset] ^= 1;
  test::save(data.shard(0), bytes.substr(0, bytes.size() - 300'001));
  const EpochContent expected = read_epoch(plain);
  CHECK(expected.errors.size() > 2);
  for (const ReadOptions& way : ways) {
    const EpochContent found = read_epoch(data.loader(way));
    CHECK(found.errors == expected.errors);
    CHECK(found.files == expected.files);
  }
}

TEST_CASE("only uncached shards of a dataset too large for the cache are read direct", "[load]") {
  const ReadFixture data;
  if (!can_be_cold(data.shard(0))) return;  // the temporary folder is in memory
  std::atomic<bool> was_direct = false;
  const ReadHook hook(data.shard(0), [&](bool is_direct) {
    if (is_direct) was_direct = true;
    return 0;
  });
  const auto reads_direct = [&](bool exceeds_cache) {
    was_direct = false;
    const std::shared_ptr<LoaderCore> loader = data.loader(by_threads(std::nullopt));
    loader->reads()->exceeds_cache |= exceeds_cache;
    CHECK(read_epoch(loader).files == data.tree);
    return was_direct.load();
  };
  CHECK(holds_when_evicted(data.shard(0), [&] { return reads_direct(true); }));
  CHECK_FALSE(reads_direct(false));
  CHECK(is_cached(File::open(data.shard(0)), 1 << 20) == true);
  CHECK_FALSE(reads_direct(true));
}

TEST_CASE("a refused direct read goes through the cache, and a failed one is an error", "[load]") {
  const ReadFixture data;
  {
    const ReadHook hook(data.shard(0), [](bool is_direct) { return is_direct ? -EINVAL : 0; });
    CHECK(read_epoch(data.loader(by_threads(true))).files == data.tree);
  }
  const ReadHook hook(data.shard(0), [](bool) { return -EIO; });
  for (const ReadOptions& way : {by_threads(true), ReadOptions()}) {
    const Error error = test::error_of([&] { read_epoch(data.loader(way)); }).value();
    CHECK(error.kind() == ErrorKind::io);
    CHECK(error.where().path == data.shard(0));
  }
}

TEST_CASE("a stalled engine times out, and keeps its memory until it is done", "[load]") {
  const ReadFixture data;
  std::latch mount_is_back(1);
  const ReadHook hook(data.shard(1), [&](bool) {
    mount_is_back.wait();
    return 0;
  });
  std::shared_ptr<LoaderCore> loader = data.loader(by_threads(true), 0.2);
  const std::weak_ptr<ReadResources> memory = loader->reads();
  CHECK_THROWS_AS(read_epoch(loader), TimeoutError);
  loader.reset();
  CHECK_FALSE(memory.expired());
  mount_is_back.count_down();
  while (!memory.expired()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

TEST_CASE("a direct read that a fork may have spoilt is made again", "[load]") {
  const ReadFixture data;
  if (!can_be_cold(data.shard(0))) return;
  read_epoch(data.loader({true}));
  const pid_t child = fork();
  if (child == 0) _exit(0);
  REQUIRE(waitpid(child, nullptr, 0) == child);
  // Each direct read claims a page that never arrives.
  const ReadHook hook(data.shard(0), [](bool is_direct) { return is_direct ? 4096 : 0; });
  const EpochContent content = read_epoch(data.loader(by_threads(true)));
  CHECK(content.errors.empty());
  CHECK(content.files == data.tree);
}

TEST_CASE("a compressed shard that must be read cold is evicted instead", "[load]") {
  const ReadFixture data(GENERATE(Compression::gzip, Compression::zstd));
  const std::shared_ptr<LoaderCore> loader = data.loader({true});
  CHECK(read_epoch(loader).files == data.tree);
  CHECK(loader->reads()->direct_refused);
}

}  // namespace
}  // namespace shard::loading
