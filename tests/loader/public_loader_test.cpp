// The promises of <shard/loader.h>, tested through that header alone.
#include <fmt/format.h>
#include <shard/loader.h>
#include <shard/pack.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <cstring>
#include <set>

#include "support/catch.h"
#include "support/files.h"

namespace shard {
namespace {

/// Each sample is a PNG, its mask, and a caption that holds its key.
Path pack_classes(const Path& folder, std::initializer_list<std::string_view> classes, int each) {
  const std::string image = test::slurp(Path(SHARD_TEST_DATA) / "images/ok_rgb.png");
  const std::string mask =
      test::slurp(Path(SHARD_TEST_DATA) / "images/odd_transparent_palette.png");
  for (const std::string_view name : classes) {
    for (int i = 0; i < each; ++i) {
      const std::string key = fmt::format("{}/{}", name, i);
      test::save(folder / "source",
                 {{key + ".png", image}, {key + ".mask.png", mask}, {key + ".txt", key}});
    }
  }
  PackOptions options{.sources = {folder / "source"}, .output = folder / "ds", .shards = 3};
  options.compound_fields = {"mask.png"};
  options.labels_from_dirs = true;
  pack(options);
  return folder / "ds";
}

/// Up to `steps` batches, or the rest of the epoch.
std::vector<std::string> take_keys(Loader& loader, std::uint64_t steps = UINT64_MAX) {
  std::vector<std::string> keys;
  for (std::optional<Batch> batch; steps-- > 0 && (batch = loader.next());) {
    for (std::size_t i = 0; i < batch->size(); ++i) keys.emplace_back(batch->key(i));
  }
  return keys;
}

void check_refusal(const std::function<void()>& call, std::string_view words) {
  const std::optional<Error> error = test::error_of(call);
  const std::string text = error ? error->what() : "no error";
  CAPTURE(text, words);
  CHECK((error && error->kind() == ErrorKind::usage && text.find(words) != std::string::npos));
}

TEST_CASE("the public Loader and Dataset select the same samples with where", "[load]") {
  const test::TempFolder scratch;
  const Path folder = pack_classes(scratch.path(), {"cat", "dog"}, 25);
  const std::string where = "class = 'dog' and txt like '%1_'";
  const Dataset selected = Dataset(folder).where(where);
  std::set<std::string> keys;
  selected.for_each([&](const Sample& sample) { keys.insert(sample.key); });
  CHECK(keys.size() == 10);
  CHECK(keys.contains(selected.at(9).key));
  CHECK((selected.find("dog/10") && !selected.find("dog/1")));
  CHECK(selected.where("key > 'dog/17'").info().samples == 2);

  Loader loader({{{.folder = folder, .where = where}}, 4});
  CHECK(loader.steps() == 3);
  const std::vector<std::string> loaded = take_keys(loader);
  CHECK(std::set(loaded.begin(), loaded.end()) == keys);
  check_refusal([&] { Loader({{{folder}}, 4}).load_state(loader.state()); }, "datasets");
  check_refusal([&] { Loader({{{.folder = folder, .where = "0"}}, 4}); }, "no sample");
}

TEST_CASE("the public Loader gives each sample once an epoch, and resumes exactly", "[load]") {
  const test::TempFolder scratch;
  const LoaderOptions options{{{pack_classes(scratch.path(), {"cat", "dog"}, 25)}}, 8};
  Loader loader(options);
  CHECK(loader.steps() == 7);
  const std::vector<std::string> first = take_keys(loader);
  CHECK(std::set(first.begin(), first.end()).size() == 50);
  CHECK(first.size() == 50);
  CHECK(loader.epoch() == 1);
  CHECK(take_keys(loader, 2) != std::vector(first.begin(), first.begin() + 16));

  Loader resumed(options);
  resumed.load_state(loader.state());
  resumed.set_epoch(1);
  const std::vector<std::string> rest = take_keys(loader);
  CHECK(rest.size() == 34);
  CHECK(take_keys(resumed) == rest);

  take_keys(loader, 7);
  resumed.load_state(loader.state());
  CHECK(resumed.epoch() == 3);
  for (int i = 0; i < 2; ++i) {
    loader.set_epoch(0);
    CHECK(take_keys(loader, 3) == std::vector(first.begin(), first.begin() + 24));
  }
}

TEST_CASE("the public Loader resumes at other world sizes and batch sizes", "[load]") {
  const test::TempFolder scratch;
  LoaderOptions options{{{pack_classes(scratch.path(), {"cat", "dog"}, 40)}}};
  std::multiset<std::string> seen;
  std::string state;
  for (const auto& [world_size, batch_size, steps] :
       std::vector<std::array<std::uint64_t, 3>>{{2, 4, 3}, {3, 5, 1}, {4, 3, UINT64_MAX}}) {
    options.world_size = world_size;
    options.batch_size = batch_size;
    std::set<std::string> states;
    for (options.rank = 0; options.rank < world_size; ++options.rank) {
      Loader loader(options);
      if (!state.empty()) loader.load_state(state);
      for (const std::string& key : take_keys(loader, steps)) seen.insert(key);
      states.insert(loader.state());
    }
    REQUIRE(states.size() == 1);
    state = *states.begin();
  }
  CHECK(seen.size() == 80);
  CHECK(std::set(seen.begin(), seen.end()).size() == 80);

  options.rank = 0;
  Loader loader(options);
  for (std::size_t size = 0; size + 1 < state.size(); ++size)
    check_refusal([&] { loader.load_state(state.substr(0, size)); }, "the state is damaged");
  options.seed = 5;
  check_refusal([&] { Loader(options).load_state(state); }, "seed=0 but this Loader has seed=5");
}

TEST_CASE("the public Loader mixes datasets, and matches their classes by name", "[load]") {
  const test::TempFolder scratch;
  Loader loader({.datasets = {{pack_classes(scratch / "a", {"cat", "dog"}, 15), "", 1},
                              {pack_classes(scratch / "b", {"ant", "cat"}, 5), "", 1}},
                 .batch_size = 8,
                 .parse_labels = true});
  CHECK(loader.classes() == std::vector<std::string>{"cat", "dog", "ant"});
  std::array<int, 2> drawn{};
  int repeats = 0;
  while (const std::optional<Batch> batch = loader.next()) {
    for (std::size_t i = 0; i < batch->size(); ++i) {
      ++drawn.at(batch->dataset(i));
      repeats += batch->is_repeat(i) ? 1 : 0;
      CHECK(batch->key(i).starts_with(
          loader.classes().at(static_cast<std::size_t>(batch->label(i)))));
      CHECK(batch->field(i, "txt") == batch->key(i));
      CHECK_FALSE(batch->field(i, "json"));
    }
  }
  CHECK(drawn == std::array{20, 20});
  CHECK(repeats == 10);
}

TEST_CASE("the public Loader's pixels have the type and layout that were asked for", "[load]") {
  const test::TempFolder scratch;
  const Path folder = pack_classes(scratch.path(), {"cat", "dog"}, 4);
  const auto first_batch = [&](const ImageDecoding& decode) {
    return Loader({{{folder}}, 5, decode}).next().value();
  };
  ImageDecoding decode{
      .framing = RandomResizedCrop{{12, 10}}, .flip = true, .mask_field = "mask.png"};
  const Batch plain = first_batch(decode);
  constexpr std::size_t pixels = 120;
  CHECK(plain.image_size().width == 12);
  REQUIRE(plain.images().size() == 5 * pixels * 3);
  CHECK(plain.masks().size() == 5 * pixels);
  CHECK(plain.crop(4).left + plain.crop(4).width <= plain.crop(4).original.width);

  decode.normalize = Normalization{{0.5F, 0.25F, 0}, {2, 1, 0.5F}};
  decode.channels_first = true;
  decode.mask_dtype = MaskType::uint16;
  const Batch floats = first_batch(decode);
  REQUIRE(floats.images().size() == 4 * plain.images().size());
  CHECK(floats.masks().size() == 2 * plain.masks().size());
  float worst = 0;
  for (std::size_t i = 0; i < plain.images().size(); ++i) {
    const std::size_t channel = i % 3;
    const std::size_t place = (((i / 3 / pixels * 3) + channel) * pixels) + (i / 3 % pixels);
    float value = 0;
    std::memcpy(&value, &floats.images()[4 * place], 4);
    const float level =
        (value * decode.normalize->deviation.at(channel)) + decode.normalize->mean.at(channel);
    worst = std::max(worst, std::abs((255 * level) - static_cast<float>(plain.images()[i])));
  }
  CHECK(worst < 0.01F);

  decode.interpolation = Interpolation::bicubic;
  CHECK(as_text(first_batch(decode).images()) != as_text(floats.images()));
  decode.dtype = PixelType::float16;
  CHECK(first_batch(decode).images().size() == 2 * plain.images().size());

  const Batch bucket = first_batch({.framing = Buckets{32}, .image_field = "png"});
  CHECK(bucket.images().size() == 5 * 3 * bucket.image_size().width * bucket.image_size().height);
  const Batch centre = first_batch({.framing = CenterCrop{{8, 8}, 16}, .image_field = "png"});
  const ImageCrop crop = centre.crop(0);
  CHECK(std::abs((2 * crop.height) - std::min(crop.original.width, crop.original.height)) < 1);

  check_refusal([&] { std::ignore = centre.masks(); }, "mask_field");
  check_refusal([&] { std::ignore = centre.label(0); }, "parse_labels");
  check_refusal([&] { std::ignore = centre.key(5); }, "out of range");
  check_refusal([&] { std::ignore = Loader({{{folder}}, 5}).next()->images(); }, "decode");
}

TEST_CASE("the public Loader refuses bad options", "[load]") {
  const test::TempFolder scratch;
  const Path folder = pack_classes(scratch.path(), {"cat", "dog"}, 2);
  const auto refuses = [&](std::string_view words, const auto& change) {
    LoaderOptions options{{{folder}}, 2, ImageDecoding{Resize{{8, 8}}}};
    change(options);
    check_refusal([&] { const Loader loader(options); }, words);
  };
  refuses("at least one dataset", [](auto& it) { it.datasets.clear(); });
  refuses("listed twice", [&](auto& it) { it.datasets.push_back({folder / "."}); });
  refuses("no split 'test'", [](auto& it) { it.datasets[0].split = "test"; });
  refuses("weight", [](auto& it) { it.datasets[0].weight = NAN; });
  refuses("batch_size", [](auto& it) { it.batch_size = 0; });
  refuses("world_size", [](auto& it) { it.world_size = 0; });
  refuses("rank must be from 0 to 0", [](auto& it) { it.rank = 1; });
  refuses("shuffle_buffer", [](auto& it) { it.shuffle_buffer = 0; });
  refuses("requires replace_corrupt", [](auto& it) { it.max_replaced = 0.1; });
  refuses("timeout_seconds", [](auto& it) { it.timeout_seconds = NAN; });
  refuses("threads", [](auto& it) { it.threads = 5000; });
  refuses("of memory", [](auto& it) { it.memory_bytes = 1000; });
  refuses("width", [](auto& it) { it.decode->framing = Resize(); });
  refuses("resize", [](auto& it) { it.decode->framing = CenterCrop{{8, 9}, 8}; });
  refuses("scale", [](auto& it) { it.decode->framing = RandomResizedCrop{{8, 8}, {2, 3}}; });
  refuses("ratio",
          [](auto& it) { it.decode->framing = RandomResizedCrop{{8, 8}, {1, 1}, {2, 1}}; });
  refuses("multiple of step", [](auto& it) { it.decode->framing = Buckets{100, 64}; });
  refuses("needs the field 'jpg'", [](auto& it) { it.decode->image_field = "jpg"; });
  refuses("requires mask_field", [](auto& it) { it.decode->mask_dtype = MaskType::uint16; });
  refuses("0..255", [](auto& it) { it.decode->normalize = Normalization{{124, 116, 104}}; });
  refuses("divides", [](auto& it) { it.decode->normalize = Normalization{{}, {1, 0, 1}}; });
  refuses("uint8 cannot hold", [](auto& it) {
    it.decode->normalize = Normalization();
    it.decode->dtype = PixelType::uint8;
  });
}

TEST_CASE("the public Loader keeps its position after an error, and survives a fork", "[load]") {
  const test::TempFolder scratch;
  std::atomic<bool> cancel = false;
  LoaderOptions options{.datasets = {{pack_classes(scratch.path(), {"cat", "dog"}, 10)}},
                        .batch_size = 4,
                        .cancel = &cancel};
  std::optional<Loader> loader(options);
  const std::vector<std::string> all = take_keys(*loader);
  loader->set_epoch(0);
  take_keys(*loader, 2);
  cancel = true;
  CHECK(test::error_of([&] { loader->next(); }).value().kind() == ErrorKind::cancelled);
  cancel = false;
  CHECK(take_keys(*loader, 1) == std::vector(all.begin() + 8, all.begin() + 12));

  const pid_t child = fork();
  if (child == 0) {
    const bool is_refused = test::error_of([&] { loader->next(); }).has_value();
    loader.reset();
    _exit(is_refused ? 0 : 1);
  }
  int status = 1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
  CHECK(take_keys(*loader) == std::vector(all.begin() + 12, all.end()));

  const Dataset dataset(scratch / "ds");
  const Path shard = scratch / "ds" / dataset.info().shards[0].name;
  std::string bytes = test::slurp(shard);
  bytes[dataset.at(0).members[0].offset] ^= 1;
  test::save(shard, bytes);
  CHECK(test::error_of([&] { take_keys(*loader); }).value().kind() == ErrorKind::data);
  options.replace_corrupt = true;
  options.batch_size = 20;
  const Batch batch = Loader(options).next().value();
  REQUIRE(batch.replaced().size() == 1);
  CHECK(batch.replaced()[0].where().key == dataset.at(0).key);
}

}  // namespace
}  // namespace shard
