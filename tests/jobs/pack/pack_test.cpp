// Tests of pack() and convert() through the C++ API: determinism, order and changing sources.
#include <shard/check.h>
#include <shard/convert.h>
#include <shard/pack.h>

#include <algorithm>

#include "io/engine/engine.h"
#include "pipeline/options.h"
#include "support/catch.h"
#include "support/files.h"

namespace shard::test {
namespace {

/// Every stored file, by its source path.
Tree unpack(const Path& folder) {
  const Dataset dataset(folder);
  Tree tree;
  dataset.for_each([&](const Sample& sample) {
    for (const Member& member : sample.members) {
      if (!member.source.empty()) tree[member.source] = dataset.read(sample, member);
    }
  });
  return tree;
}

std::vector<std::string> keys_of(const Path& folder) {
  std::vector<std::string> keys;
  Dataset(folder).for_each([&](const Sample& sample) { keys.push_back(sample.key); });
  return keys;
}

std::uint64_t spread(const DatasetInfo& info) {
  const auto [least, most] = std::ranges::minmax_element(info.shards, {}, &ShardInfo::samples);
  return most->samples - least->samples;
}

void require_sound(const Path& folder) {
  const CheckResult result = check({.inputs = {folder}});
  for (const Finding& finding : result.findings.listed) FAIL(finding.message);
  REQUIRE(result.coverage == Coverage::full);
}

/// Packs, and calls `tamper` between planning and writing.
DatasetInfo pack_meddled(const PackOptions& options, const Runtime& runtime,
                         const std::function<void()>& tamper) {
  plan_parts(options, 1, runtime);
  tamper();
  run_part({.output = options.output}, runtime);
  return finish_parts(options.output, runtime).dataset;
}

TEST_CASE("an archive that is replaced or cut while it is packed publishes nothing", "[pack]") {
  const TempFolder folder;
  const auto tar = [](std::string_view payload) {
    return tar_member("a.bin", payload) + std::string(1024, '\0');
  };
  save(folder / "in.tar", tar("old"));
  const std::string later = GENERATE_COPY(tar("new"), std::string("cut"));
  const auto replace = [&] {
    save(folder / "later", later);
    rename_file(folder / "later", folder / "in.tar");
  };
  const auto error = error_of([&] {
    pack_meddled({.sources = {folder / "in.tar"}, .output = folder / "ds"}, {}, replace);
  });
  CHECK(std::string_view(error.value().what()).find("while it was being packed") !=
        std::string_view::npos);
  CHECK(error_of([&] { finish_parts(folder / "ds"); }).has_value());
  CHECK(list_folder(folder / "ds") == std::vector<std::string>{".shardpack"});
}

/// Deletes, grows or shrinks a file, and takes its sample out of `expected`.
void spoil(const Path& folder, const std::string& stem, std::size_t how, Tree& expected) {
  const std::string content = expected.at(stem + ".bin");
  if (how % 3 == 0 || content.empty()) {
    remove_file(folder / (stem + ".txt"));
  } else {
    save(folder / (stem + ".bin"), how % 3 == 1 ? content + 'x' : content.substr(1));
  }
  expected.erase(stem + ".bin");
  expected.erase(stem + ".txt");
}

TEST_CASE("no byte of a dataset depends on threads, engine or memory", "[pack]") {
  const TempFolder folder;
  Tree tree = make_tree(300, 40'000);
  // These files are read whole or in pieces, depending on the memory.
  tree["c0/s0.bin"] = noise(5 << 20, 1);
  tree["c1/s1.bin"] = noise((9 << 20) + 1, 2);
  save(folder / "in", tree);
  PackOptions options{
      .sources = {folder / "in"}, .output = folder / "first", .labels_from_dirs = true};
  pack(options, {.threads = 1});
  require_sound(options.output);
  CHECK((unpack(options.output) == tree));
  const Tree expected = slurp_tree(options.output);

  options.output = folder / "again";
  options.overwrite = true;
  for (const IoEngine io : {IoEngine::automatic, IoEngine::threads, IoEngine::uring}) {
    if (io == IoEngine::uring && error_of([] { make_uring_engine(1, 1); })) continue;
    for (const unsigned threads : {2U, 7U}) {
      CAPTURE(io, threads);
      pack(options,
           {.threads = threads, .io = io, .memory_bytes = threads == 2 ? 32U << 20 : 1U << 30});
      CHECK((slurp_tree(options.output) == expected));
    }
  }
}

TEST_CASE("the shuffle is global and follows its seed", "[pack]") {
  const TempFolder folder;
  save(folder / "in", make_tree(240, 10));
  const auto order = [&](Order how, std::uint64_t seed) {
    pack({.sources = {folder / "in"},
          .output = folder / "ds",
          .order = how,
          .seed = seed,
          .overwrite = true});
    return keys_of(folder / "ds");
  };
  const std::vector<std::string> first = order(Order::shuffle, 0);
  CHECK(first != order(Order::shuffle, 1));
  CHECK(std::ranges::is_sorted(order(Order::name, 1)));
  for (auto shard = first.begin(); shard != first.end(); shard += 30) {
    const auto of_one_class =
        std::count_if(shard, shard + 30, [](const auto& key) { return key[1] == '0'; });
    CHECK((of_one_class >= 2 && of_one_class <= 20));
  }
}

TEST_CASE("files that change after planning are listed, and the shards are rebalanced", "[pack]") {
  const std::size_t spoiled = GENERATE(1U, 17U, 55U);
  const bool even = GENERATE(false, true);
  CAPTURE(spoiled, even);
  const TempFolder folder;
  Tree expected = make_tree(60, 3000, spoiled);
  save(folder / "in", expected);
  const DatasetInfo info =
      pack_meddled({.sources = {folder / "in"}, .output = folder / "ds", .even = even}, {}, [&] {
        for (std::size_t i = 0; i < spoiled; ++i) {
          spoil(folder / "in", "c" + std::to_string(i % 3) + "/s" + std::to_string(i), i, expected);
        }
      });

  require_sound(folder / "ds");
  const std::size_t left = 60 - spoiled;
  CHECK(info.shards.size() == std::min<std::size_t>(left, 8));
  CHECK(info.samples == (even ? left - (left % info.shards.size()) : left));
  CHECK(info.samples + info.skipped == 60);
  CHECK(spread(info) <= (even ? 0U : 1U));

  const Tree stored = unpack(folder / "ds");
  CHECK(std::ranges::includes(expected, stored));
  const std::string skipped = slurp(folder / "ds/.shardpack/skipped.jsonl");
  for (const auto& [path, content] : make_tree(60, 1)) {
    REQUIRE(stored.contains(path) == (skipped.find('"' + path + '"') == std::string::npos));
  }
}

TEST_CASE("a large sample that fails half way leaves no trace", "[pack]") {
  const std::size_t how = GENERATE(0U, 1U, 2U);
  const TempFolder folder;
  Tree expected = make_tree(9, 3000);
  expected["c1/s4.bin"] = noise(7 << 20, 1);
  save(folder / "in", expected);
  const DatasetInfo info = pack_meddled(
      {.sources = {folder / "in"}, .output = folder / "ds", .shards = 1},
      {.memory_bytes = 32 << 20}, [&] { spoil(folder / "in", "c1/s4", how, expected); });
  CHECK(info.skipped == 1);
  require_sound(folder / "ds");
  CHECK((unpack(folder / "ds") == expected));
}

TEST_CASE("name order survives skipped samples, and leaves no empty shard", "[pack]") {
  const TempFolder folder;
  Tree tree;
  for (char c = 'a'; c < 'm'; ++c) tree[c + std::string(".txt")] = "x";
  save(folder / "in", tree);
  const DatasetInfo info = pack_meddled(
      {.sources = {folder / "in"}, .output = folder / "ds", .order = Order::name, .shards = 4}, {},
      [&] {
        for (const char* name : {"a", "b", "d", "e", "f"})
          remove_file(folder / "in" / (name + std::string(".txt")));
      });
  require_sound(folder / "ds");
  CHECK(info.shards.back().name == "train-000002.tar");
  CHECK(keys_of(folder / "ds") == std::vector<std::string>{"c", "g", "h", "i", "j", "k", "l"});
}

TEST_CASE("the number of shards follows the options and never exceeds the samples", "[pack]") {
  constexpr std::uint64_t mib = 1 << 20;
  CHECK(shard_count({}, 1000, 1, true) == 8);
  CHECK(shard_count({}, 1000, 2048 * mib, true) == 8);
  CHECK(shard_count({}, 1000, (2048 * mib) + 1, true) == 16);
  CHECK(shard_count({}, 5, 9999 * mib, true) == 5);
  CHECK(shard_count({.shard_bytes = 10 * mib}, 1000, 25 * mib, true) == 3);
  CHECK(shard_count({.shards = 3}, 1000, 1, true) == 3);
  CHECK(shard_count({.shards = 300}, 1000, 1, false) == 8);
  CHECK(shard_count({.ranks = 3, .workers = 2}, 1000, 7 * (256 * mib), true) == 12);
  CHECK(shard_count({.ranks = 3, .workers = 2}, 10, 9999 * mib, true) == 6);
}

TEST_CASE("a dataset gives samples by number, key and source, with or without indexes", "[pack]") {
  const TempFolder folder;
  const Tree tree = make_tree(21, 2000);
  save(folder / "in", tree);
  pack({.sources = {folder / "in"}, .output = folder / "ds"});
  const std::vector<std::string> keys = keys_of(folder / "ds");
  CHECK(Dataset(folder / "ds").find("c2/s5.txt").value().key == "c2/s5");
  if (GENERATE(false, true)) std::filesystem::remove_all(folder / "ds/.shardpack");

  const Dataset dataset(folder / "ds");
  for (std::size_t i = 0; i < keys.size(); ++i) CHECK(dataset.at(i).key == keys[i]);
  CHECK_THROWS_AS(dataset.at(keys.size()), Error);
  CHECK_FALSE(dataset.find("c2/s50").has_value());
  const Sample sample = dataset.find("c2/s5").value();
  const Member& member = *sample.find("txt");
  CHECK(dataset.read(sample, member) == "caption 5");

  File::open_or_create(folder / "ds" / dataset.info().shards[sample.shard].name)
      .write(member.offset, as_bytes("C"));
  const Error error = error_of([&] { std::ignore = dataset.read(sample, member); }).value();
  CHECK(error.kind() == ErrorKind::data);
  CHECK(error.where().key == "c2/s5");
}

TEST_CASE("a cancelled job leaves nothing behind", "[pack]") {
  const TempFolder folder;
  save(folder / "in", make_tree(5, 10));
  const std::atomic<bool> cancel = true;
  const auto error = error_of(
      [&] { pack({.sources = {folder / "in"}, .output = folder / "ds"}, {.cancel = &cancel}); });
  CHECK(error.value().kind() == ErrorKind::cancelled);
  CHECK(file_type(folder / "ds") == FileType::missing);
}

TEST_CASE("a conversion keeps order and splits, and refuses what it would ignore", "[pack]") {
  const TempFolder folder;
  save(folder / "in", {{"a.jpg", "no"}, {"b.jpg", "JPEG"}, {"c.jpg", "at"}, {"d.jpg", "all"}});
  pack({.sources = {folder / "in"},
        .output = folder / "ds",
        .split = "test",
        .images = {.mode = ImageMode::trust},
        .seed = 5});
  ConvertOptions options{.pack = {.sources = {folder / "ds"}, .output = folder / "again"}};
  CHECK(convert(options).dataset.shards.front().split == "test");
  CHECK(keys_of(folder / "again") == keys_of(folder / "ds"));
  options.pack.overwrite = options.pack.selection.dedup = true;
  CHECK_THROWS_AS(convert(options), Error);
}

TEST_CASE("a format that is only read is refused as a target", "[pack]") {
  const TempFolder folder;
  save(folder / "in", make_tree(1, 10));
  PackOptions options{.sources = {folder / "in"}, .output = folder / "ds"};
  options.target.format = GENERATE(Format::arrow, Format::recordio, Format::lmdb);
  const Error error = error_of([&] { pack(options); }).value();
  CHECK(error.kind() == ErrorKind::usage);
  CHECK(std::string(error.what()).find("can be read, but not written") != std::string::npos);
  CHECK(file_type(options.output) == FileType::missing);
}

}  // namespace
}  // namespace shard::test
