// Runs the loader's threads under the sanitizers. tests/python has the other loader tests.
#include "loader/epoch.h"

#include <fmt/format.h>
#include <shard/pack.h>

#include <set>

#include "support/catch.h"
#include "support/files.h"

namespace shard::loading {
namespace {

std::shared_ptr<LoaderCore> loader_of_images(const Path& folder, std::size_t count) {
  const std::array names{"ok_baseline_420.jpg", "ok_rgb.png"};
  for (std::size_t i = 0; i < count; ++i) {
    const Path name = names.at(i % names.size());
    test::save(folder / "source" / fmt::format("{}{}", i, name.extension().native()),
               test::slurp(Path(SHARD_TEST_DATA) / "images" / name));
  }
  pack({.sources = {folder / "source"}, .output = folder / "ds", .shards = 3});
  const CropPolicy crop{.kind = CropPolicy::CropMode::random,
                        .size = {13, 10},
                        .flips = true,
                        .scale = {0.0001, 1},
                        .ratio = {0.1, 10}};
  return std::make_shared<LoaderCore>(
      DatasetList({std::make_shared<Catalog>(folder / "ds")}),
      LoaderCoreOptions{.sampler = {.batch_size = 7, .window_samples = 16},
                        .decode = DecodeOptions{crop},
                        .threads = 8});
}

TEST_CASE("epochs end whole or early, and their batches outlive them", "[load]") {
  const test::TempFolder scratch;
  std::shared_ptr<LoaderCore> loader = loader_of_images(scratch.path(), 60);
  std::vector<LoadedBatch> held;
  for (std::uint64_t number = 0; number < 20; ++number) {
    Epoch epoch(loader, {number}, [] {});
    held.push_back(epoch.next().value());
    if (number % 2 == 0) continue;
    std::set<std::string> keys;
    for (std::optional<LoadedBatch> batch = held.back(); batch; batch = epoch.next()) {
      for (const SampleRef& sample : batch->samples)
        keys.emplace(sample.chunk->index->key(sample.sample));
    }
    CHECK(keys.size() == 60);
  }
  const LoadedBatch again = Epoch(loader, {}, [] {}).next().value();
  loader.reset();
  CHECK(as_text(held.front().buffer->span()) == as_text(again.buffer->span()));
}

}  // namespace
}  // namespace shard::loading
