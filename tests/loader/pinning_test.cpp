// BatchBuffers against the fake CUDA driver. Errors, which end pinning for the whole process, and
// the transform's batches are in tests/python/test_pinning.py.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <deque>
#include <thread>

#include "fake_cuda_driver.h"
#include "loader/batch_buffer.h"
#include "support/catch.h"

namespace shard::loading {
namespace {

constexpr std::size_t batch_bytes = 10'000;
constexpr std::size_t most_pinned = 1 + BatchBuffers::spare_buffers;

bool holds(std::span<const std::byte> bytes, std::size_t number) {
  return std::ranges::count(bytes.first(batch_bytes), std::byte(number)) == batch_bytes;
}

/// The fake's events pass at the second query, and a poll frees only what it finds idle.
void let_gpu_finish() {
  finish_copies(0);
  for (int polls = 0; polls < 1000 && (polls < 3 || live_events() > 0); ++polls)
    gpu::poll_pinned_pages();
}

/// A program that queues a copy of each batch, and drops the batch at once.
class CopyingProgram {
 public:
  CopyingProgram() {
    begin_using_gpu();
    let_gpu_finish();
  }
  CopyingProgram(const CopyingProgram&) = delete;
  CopyingProgram& operator=(const CopyingProgram&) = delete;
  ~CopyingProgram() { finish_copies(0); }

  /// Returns how many of the batches were pinned. The GPU stays `lag` copies behind.
  std::size_t run(BatchBuffers& buffers, int steps, std::size_t lag) {
    std::size_t pinned = 0;
    while (steps-- > 0) {
      const std::shared_ptr<Buffer> buffer = buffers.take();
      std::ranges::fill(buffer->span(), std::byte(on_gpu_.size()));
      copy_without_blocking(on_gpu_.emplace_back().data(), buffer->data(), batch_bytes);
      if (is_pinned(buffer->data())) ++pinned;
      finish_copies(lag);
    }
    return pinned;
  }

  bool has_right_copies() {
    finish_copies(0);
    std::size_t number = 0;
    return std::ranges::all_of(on_gpu_, [&](const auto& copy) { return holds(copy, number++); });
  }

 private:
  std::deque<std::array<std::byte, batch_bytes>> on_gpu_;
};

TEST_CASE("pinned buffers are reused once the GPU has copied them", "[pinning]") {
  CopyingProgram program;
  const std::size_t lag = GENERATE(0U, 1U, 5U);
  const std::size_t before = times_pinned();
  BatchBuffers buffers(batch_bytes, 1, true);
  CHECK(program.run(buffers, 100, lag) == 100);
  CHECK(program.has_right_copies());
  CHECK(times_pinned() - before <= lag + 2);
  CHECK(live_events() <= 2 * (lag + 2));
}

TEST_CASE("a stuck GPU gets pageable buffers, and pinned ones when it goes on", "[pinning]") {
  CopyingProgram program;
  BatchBuffers buffers(batch_bytes, 1, true);
  CHECK(program.run(buffers, 50, SIZE_MAX) == most_pinned);
  CHECK(queued_copies() == most_pinned);
  finish_copies(0);
  CHECK(program.run(buffers, 50, 2) == 50);
  CHECK(program.has_right_copies());
  CHECK(pinned_ranges() == most_pinned);
}

TEST_CASE("buffers outlast their loaders until the GPU is idle, up to a limit", "[pinning]") {
  CopyingProgram program;
  for (int loaders = 0; loaders < 40; ++loaders) {
    std::optional<BatchBuffers> buffers(std::in_place, batch_bytes, 1, true);
    program.run(*buffers, 2, SIZE_MAX);
    const std::size_t calls = driver_calls();
    buffers.reset();
    CHECK(driver_calls() == calls);
  }
  CHECK(pinned_ranges() == 16);
  CHECK(program.has_right_copies());
  let_gpu_finish();
  CHECK(pinned_ranges() == 0);
  CHECK(live_events() == 0);
}

TEST_CASE("a copy to any GPU keeps its buffer", "[pinning]") {
  CopyingProgram program;
  BatchBuffers buffers(batch_bytes, 1, true);
  program.run(buffers, 10, 2);
  begin_using_gpu();
  CHECK(program.run(buffers, 20, 5) == 20);
  CHECK(program.has_right_copies());
}

TEST_CASE("the events of a GPU that was reset are not touched", "[pinning]") {
  CopyingProgram program;
  BatchBuffers buffers(batch_bytes, 1, true);
  program.run(buffers, 10, 2);
  REQUIRE(live_events() > 0);
  reset_gpu();
  program.run(buffers, 10, 2);
  CHECK(program.has_right_copies());
}

TEST_CASE("a capture survives batches that are taken or dropped during it", "[pinning]") {
  CopyingProgram program;
  BatchBuffers buffers(batch_bytes, 1, true);
  program.run(buffers, 5, 2);
  std::shared_ptr<Buffer> held = buffers.take();
  const auto take_and_drop = [&] {
    held.reset();
    program.run(buffers, 20, 2);
  };
  SECTION("by another thread") {
    begin_capture(false);
    const std::size_t calls = driver_calls();
    std::jthread(take_and_drop).join();
    CHECK(driver_calls() == calls);
  }
  SECTION("of a blocking stream") {
    begin_capture(true);
    take_and_drop();
  }
  SECTION("that the thread has announced") {
    begin_capture(false);
    gpu::set_thread_is_capturing(true);
    take_and_drop();
    gpu::set_thread_is_capturing(false);
  }
  CHECK(end_capture());
  CHECK(program.run(buffers, 20, 2) == 20);
  CHECK(program.has_right_copies());
}

TEST_CASE("a forked child keeps its batches, and does not call CUDA", "[pinning]") {
  CopyingProgram program;
  BatchBuffers buffers(batch_bytes, 1, true);
  program.run(buffers, 10, 2);
  std::shared_ptr<Buffer> dropped = buffers.take();
  std::shared_ptr<Buffer> kept = buffers.take();
  REQUIRE((is_pinned(dropped->data()) && is_pinned(kept->data())));
  std::ranges::fill(dropped->span(), std::byte{200});
  std::ranges::fill(kept->span(), std::byte{201});
  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);

  const pid_t child = fork();
  if (child == 0) {
    close(ends[1]);
    char none = 0;
    const bool is_intact = read(ends[0], &none, 1) == 0 && holds(dropped->span(), 200);
    std::ranges::fill(kept->span(), std::byte{202});
    dropped.reset();
    kept.reset();
    for (int step = 0; step < 20; ++step) std::ranges::fill(buffers.take()->span(), std::byte{203});
    _exit(is_intact ? 0 : 1);
  }
  dropped.reset();
  CHECK(program.run(buffers, 30, 3) == 30);
  for (const int end : ends) close(end);
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
  CHECK(holds(kept->span(), 201));
  CHECK(program.has_right_copies());
}

}  // namespace
}  // namespace shard::loading
