// Tests the loader on a fake device beside a program that lags, captures graphs, hangs and forks.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "fake_scope.h"
#include "gpu/runtime.h"
#include "loaded_samples.h"

namespace shard::test {
namespace {

constexpr std::uintptr_t legacy_stream = 1;
constexpr std::uintptr_t per_thread_stream = 2;

/// A training loop whose GPU runs only when the loader waits for it.
class LaggingProgram {
 public:
  /// It tells the loader of `named`, and reads on `stream`.
  LaggingProgram(std::uintptr_t named, std::uintptr_t stream) : named_(named), stream_(stream) {}

  void step(const loading::LoadedBatch& batch) {
    const loading::DeviceBatch& made = batch.on_device;
    for (std::size_t i = 0; i < batch.samples.size(); ++i) {
      made.samples[i].block->add_stream(named_);
      read(made.samples[i].image, 3 * batch.samples[i].crop_spec.size.pixels());
    }
    made.label_block->add_stream(named_);
    read(made.labels, batch.samples.size() * sizeof *made.labels);
  }

  void train(const std::shared_ptr<loading::LoaderCore>& loader, std::uint64_t number = 0) {
    loading::Epoch epoch(loader, {number}, [] {});
    while (const std::optional<loading::LoadedBatch> batch = epoch.next()) step(*batch);
  }

  /// Waits for the GPU, and counts the reads that found another batch's bytes.
  std::ptrdiff_t count_wrong_reads() {
    finish_stream(stream_);
    REQUIRE_FALSE(reads_.empty());
    return std::ranges::count_if(reads_,
                                 [](const auto& read) { return *read.first != read.second; });
  }

 private:
  void read(const void* memory, std::size_t bytes) {
    reads_.emplace_back(queue_late_read(stream_, memory, bytes), read_device_memory(memory, bytes));
  }

  std::uintptr_t named_;
  std::uintptr_t stream_;
  std::vector<std::pair<std::shared_ptr<const std::string>, std::string>> reads_;
};

const LoaderDataset& scenes() {
  static const LoaderDataset dataset(make_scenes(36));
  return dataset;
}

loading::LoaderCoreOptions small_batches(bool is_full_size = false) {
  loading::LoaderCoreOptions options = on_device(host_options(2), {});
  options.decode->device->jpeg.preallocated_side = 0;  // so that nvJPEG replaces its buffers
  if (is_full_size) options.decode->crop = {.kind = CropMode::full_size};
  return options;
}

TEST_CASE("a batch's memory is reused only after the program's streams have read it") {
  const FakeScope fake;
  const std::uintptr_t side = create_program_stream();
  const std::vector<std::pair<std::uintptr_t, std::uintptr_t>> uses{
      {side, side},
      {side, legacy_stream},
      {legacy_stream, legacy_stream},
      {per_thread_stream, per_thread_stream}};
  const bool is_full_size = GENERATE(false, true);
  for (const auto& [named, stream] : uses) {
    const auto loader = scenes().open(small_batches(is_full_size));
    LaggingProgram program(named, stream);
    program.train(loader);
    CAPTURE(named, stream);
    CHECK(program.count_wrong_reads() == 0);
  }
}

TEST_CASE("these tests would notice reuse before the event, and a stream that was not named") {
  const bool is_named = GENERATE(false, true);
  const FakeScope fake({.ignores_program = is_named});
  const std::uintptr_t side = create_program_stream();
  const auto loader = scenes().open(small_batches());
  LaggingProgram program(is_named ? side : legacy_stream, side);
  program.train(loader);
  CHECK(program.count_wrong_reads() > 0);
}

TEST_CASE("over many epochs, device memory is flat and nothing waits for the device or spins") {
  const FakeScope fake;
  const bool is_full_size = GENERATE(false, true);
  const auto loader = scenes().open(small_batches(is_full_size));
  const std::uintptr_t side = create_program_stream();
  LaggingProgram program(side, side);
  program.train(loader);
  const std::size_t early_bytes = fake_report().device_bytes;
  forbid_slow_waits(true);
  for (std::uint64_t number = 1; number < 12; ++number) {
    program.train(loader, number);
    program.step(loading::Epoch(loader, {number}, [] {}).next().value());  // ends early
  }
  forbid_slow_waits(false);
  // nvJPEG's buffers come in a few sizes. At full size, the threads decide how many blocks overlap.
  CHECK(fake_report().device_bytes <= early_bytes + (is_full_size ? 12 << 20 : 200 << 10));
  CHECK(program.count_wrong_reads() == 0);
}

#ifdef SHARD_HAS_NVJPEG
TEST_CASE("with its own allocator, nvJPEG would wait for the whole device") {
  reset_fake();
  loading::LoaderCoreOptions options = small_batches();
  options.decode->device->jpeg.keeps_memory = false;
  auto loader = scenes().open(options);
  forbid_slow_waits(true);
  read_epoch(loader);
  CHECK(fake_report().complaints.contains("cudaFree waits for the whole device"));
  loader.reset();
  reset_fake();
}
#endif

TEST_CASE("a capture on any thread and stream stays intact while batches come and go") {
  const FakeScope fake;
  const std::uintptr_t captured = create_program_stream(GENERATE(false, true));
  const auto loader = scenes().open(small_batches());
  LaggingProgram program(captured, legacy_stream);
  LaggingProgram before(captured, captured);
  before.train(loader);  // its last blocks have no events yet

  const bool is_other_thread = GENERATE(false, true);
  const auto on_its_thread = [&](const std::function<void()>& call) {
    is_other_thread ? std::thread(call).join() : call();
  };
  on_its_thread([&] { begin_capture(captured); });
  for (const auto& source : {loader, scenes().open(small_batches())}) {
    loading::Epoch epoch(source, {}, [] {});
    while (const auto batch = epoch.next()) {
      if (source == loader) batch->on_device.samples[0].block->add_stream(captured);
    }
  }
  CHECK(end_capture(captured));
  program.train(loader);
  CHECK(before.count_wrong_reads() == 0);
  CHECK(program.count_wrong_reads() == 0);
}

TEST_CASE("these tests would notice a loader that broke a capture") {
  for (const char* ignored : {"cudaThreadExchangeStreamCaptureMode", "cudaStreamIsCapturing"}) {
    reset_fake({.ignored_call = ignored});
    const std::uintptr_t captured = create_program_stream();
    const auto loader = scenes().open(small_batches());
    LaggingProgram program(captured, captured);
    program.train(loader);
    begin_capture(captured);
    CHECK_THROWS_AS(program.train(loader), Error);
    CHECK_FALSE(end_capture(captured));
  }
  reset_fake();
}

TEST_CASE("the loader uses the program's device, and creates no context on another") {
  const FakeScope fake({.devices = 4});
  loading::LoaderCoreOptions options = small_batches();
  if (GENERATE(false, true)) {
    options.decode->device->device = 2;
  } else {
    select_program_device(2);
  }
  const auto batch = loading::Epoch(scenes().open(options), {}, [] {}).next();
  CHECK(batch->on_device.samples[0].block->device() == 2);
  CHECK(fake_report().contexts == std::set{2});
}

TEST_CASE("a stuck stream ends in the timeout or the poll's exception, and the loader recovers") {
  const FakeScope fake;
  loading::LoaderCoreOptions options = small_batches(GENERATE(false, true));
  const bool is_interrupted = GENERATE(false, true);
  const std::uintptr_t side = create_program_stream();
  LaggingProgram program(side, side);
  if (!is_interrupted) options.timeout_seconds = 0.3;
  const auto loader = scenes().open(options);
  set_stream_stuck(side, true);
  {
    int polls = 0;
    loading::Epoch epoch(loader, {}, [&] {
      if (is_interrupted && ++polls == 6) throw std::logic_error("interrupted");
    });
    const auto train = [&] {
      while (const std::optional<loading::LoadedBatch> batch = epoch.next()) program.step(*batch);
    };
    if (is_interrupted) {
      CHECK_THROWS_AS(train(), std::logic_error);
    } else {
      CHECK_THROWS_AS(train(), loading::TimeoutError);
    }
    set_stream_stuck(side, false);
  }
  if (is_interrupted) program.train(loader);
  finish_stream(side);
}

TEST_CASE("batches outlive their loader, and are freed only after their reads") {
  const FakeScope fake;
  const std::uintptr_t side = create_program_stream();
  auto loader = scenes().open(small_batches(GENERATE(false, true)));
  std::optional<loading::LoadedBatch> batch = loading::Epoch(loader, {}, [] {}).next();
  const std::string before = read_device_memory(batch->on_device.samples[0].image, 1000);
  loader.reset();
  CHECK(read_device_memory(batch->on_device.samples[0].image, 1000) == before);
  LaggingProgram program(side, side);
  program.step(*batch);
  batch.reset();
  CHECK(program.count_wrong_reads() == 0);
}

TEST_CASE("the program may destroy its stream before it drops the loader") {
  const FakeScope fake;
  const auto loader = scenes().open(small_batches());
  const gpu::CudaStream stream = gpu::make_stream();
  const auto handle = reinterpret_cast<std::uintptr_t>(stream.get());
  LaggingProgram program(handle, handle);
  program.train(loader);
  CHECK(program.count_wrong_reads() == 0);
}

TEST_CASE("a loader is dropped even while a stream is stuck, and frees its memory later") {
  const FakeScope fake;
  const std::uintptr_t side = create_program_stream();
  loading::LoaderCoreOptions options = on_device(host_options(2), 0);
  auto loader = scenes().open(options);
  LaggingProgram program(side, side);
  program.step(loading::Epoch(loader, {}, [] {}).next().value());
  set_stream_stuck(side, true);
  loader.reset();
  CHECK(fake_report().device_bytes > 0);
  set_stream_stuck(side, false);
  CHECK(program.count_wrong_reads() == 0);
}

// ThreadSanitizer lets no child of a process with threads start any.
#ifndef __SANITIZE_THREAD__
TEST_CASE("a forked child is refused, and drops its loader and batches without calling CUDA") {
  const FakeScope fake;
  auto loader = scenes().open(small_batches());
  const LoadedSamples expected = read_epoch(scenes().open(on_device(host_options(2), 0)));
  std::optional<loading::LoadedBatch> batch = loading::Epoch(loader, {}, [] {}).next();
  const auto is_refused = [](const std::function<void()>& call) {
    const std::optional<Error> error = error_of(call);
    return error && std::string_view(error->what()).find("\"spawn\"") != std::string_view::npos;
  };
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    loading::LoadedBatch next{batch->samples};
    const bool is_right = is_refused([&] { batch->on_device.samples[0].block->add_stream(1); }) &&
                          is_refused([&] { loader->decoder()->allocate(next, {}); }) &&
                          is_refused([&] { read_epoch(scenes().open(small_batches())); });
    batch.reset();
    loader.reset();
    _exit(is_right ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
  CHECK(compare_samples(read_epoch(loader), expected).is_rest_equal);
}
#endif

TEST_CASE("the fake notices a CUDA call in a forked child") {
  reset_fake();
  create_program_stream();
  const pid_t child = fork();
  if (child == 0) _exit(create_program_stream() != 0 ? 0 : 1);
  waitpid(child, nullptr, 0);
  CHECK(fake_report().complaints.contains("CUDA call in a forked child"));
  reset_fake();
}

}  // namespace
}  // namespace shard::test
