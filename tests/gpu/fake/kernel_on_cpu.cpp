// Runs the threads of a block as ucontext fibers, and tells the sanitizers of each switch.
#include "kernel_on_cpu.h"

#include <ucontext.h>

#include <algorithm>
#include <array>

#include "fake_state.h"
#include "gpu/checksum.h"

// The sanitizers' functions are null in a build without them. The linker defines the last two.
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** saved, const void* stack,
                                                  std::size_t bytes);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* saved, const void** old_stack,
                                                   std::size_t* old_bytes);
[[gnu::weak]] void* __tsan_get_current_fiber();
[[gnu::weak]] void* __tsan_create_fiber(unsigned flags);
[[gnu::weak]] void __tsan_switch_to_fiber(void* fiber, unsigned flags);
// NOLINTBEGIN(*-non-const-global-variables)
extern std::byte __start_fake_shared_memory[];
extern std::byte __stop_fake_shared_memory[];
// NOLINTEND(*-non-const-global-variables)
}

namespace shard::test {
namespace {

using gpu::block_threads;
using gpu::warp_threads;

struct Fiber {
  enum class Stop : std::uint8_t { none, at_shuffle, at_barrier, at_end };

  ucontext_t context{};
  const void* stack = nullptr;
  std::size_t stack_bytes = 0;
  void* tsan_fiber = nullptr;
  Stop stop = Stop::none;
  std::uint32_t offered = 0;
  std::uint32_t shuffled = 0;  ///< What it offered to the last shuffle that is complete.
};

void switch_fiber(Fiber& from, Fiber& to) {
  void* saved = nullptr;
  if (__sanitizer_start_switch_fiber != nullptr)
    __sanitizer_start_switch_fiber(&saved, to.stack, to.stack_bytes);
  if (__tsan_switch_to_fiber != nullptr) __tsan_switch_to_fiber(to.tsan_fiber, 0);
  swapcontext(&from.context, &to.context);
  if (__sanitizer_finish_switch_fiber != nullptr)
    __sanitizer_finish_switch_fiber(saved, &to.stack, &to.stack_bytes);
}

/// The `number`th of `count` to run.
unsigned in_order(unsigned number, unsigned count) {
  return world().setup.reverses_threads ? count - 1 - number : number;
}

/// Its fibers serve every block of every kernel.
class FiberBlock {
 public:
  static FiberBlock& instance() {
    static FiberBlock block;
    return block;
  }

  void run(const std::function<void()>& kernel) {
    kernel_ = &kernel;
    if (__tsan_get_current_fiber != nullptr) caller_.tsan_fiber = __tsan_get_current_fiber();
    std::fill(__start_fake_shared_memory, __stop_fake_shared_memory, std::byte{0xDB});
    release(fibers_, Fiber::Stop::at_end);
    do {
      for (unsigned warp = 0; warp < block_threads / warp_threads; ++warp)
        run_warp(in_order(warp, block_threads / warp_threads) * warp_threads);
    } while (release(fibers_, Fiber::Stop::at_barrier) > 0);
  }

  Fiber& fiber(unsigned thread = threadIdx.x) { return fibers_.at(thread); }

  void stop(Fiber::Stop where) {
    fiber().stop = where;
    switch_fiber(fiber(), caller_);
  }

 private:
  static constexpr std::size_t stack_bytes = 32 << 10;

  FiberBlock() {
    for (unsigned thread = 0; thread < block_threads; ++thread)
      prepare(fibers_.at(thread), stacks_.at(thread));
  }

  static void prepare(Fiber& fiber, std::span<std::byte> stack) {
    fiber.stack = stack.data();
    fiber.stack_bytes = stack.size();
    if (__tsan_create_fiber != nullptr) fiber.tsan_fiber = __tsan_create_fiber(0);
    getcontext(&fiber.context);
    fiber.context.uc_stack = {.ss_sp = stack.data(), .ss_size = stack.size()};
    makecontext(&fiber.context, serve, 0);
  }

  static void serve() {
    FiberBlock& block = instance();
    if (__sanitizer_finish_switch_fiber != nullptr)
      __sanitizer_finish_switch_fiber(nullptr, &block.caller_.stack, &block.caller_.stack_bytes);
    while (true) {
      (*block.kernel_)();
      block.stop(Fiber::Stop::at_end);
    }
  }

  /// Lets those fibers go on that have stopped there, and counts them.
  static unsigned release(std::span<Fiber> fibers, Fiber::Stop where) {
    unsigned count = 0;
    for (Fiber& fiber : fibers) {
      if (fiber.stop != where) continue;
      fiber.stop = Fiber::Stop::none;
      fiber.shuffled = fiber.offered;
      ++count;
    }
    return count;
  }

  void run_warp(unsigned first) {
    for (unsigned shuffling = warp_threads; shuffling > 0;) {
      if (shuffling < warp_threads) world().complain("shuffle without the whole warp");
      for (unsigned lane = 0; lane < warp_threads; ++lane) {
        threadIdx.x = first + in_order(lane, warp_threads);
        if (fiber().stop == Fiber::Stop::none) switch_fiber(caller_, fiber());
      }
      shuffling = release(std::span(fibers_).subspan(first, warp_threads), Fiber::Stop::at_shuffle);
    }
  }

  const std::function<void()>* kernel_ = nullptr;
  Fiber caller_;
  std::array<Fiber, block_threads> fibers_;
  alignas(64) std::array<std::array<std::byte, stack_bytes>, block_threads> stacks_;
};

}  // namespace

void run_in_loop(unsigned blocks, const std::function<void()>& kernel) {
  for (unsigned block = 0; block < blocks; ++block) {
    blockIdx.x = in_order(block, blocks);
    for (unsigned thread = 0; thread < block_threads; ++thread) {
      threadIdx.x = in_order(thread, block_threads);
      kernel();
    }
  }
}

void run_on_fibers(unsigned blocks, const std::function<void()>& kernel) {
  for (unsigned block = 0; block < blocks; ++block) {
    blockIdx.x = in_order(block, blocks);
    FiberBlock::instance().run(kernel);
  }
}

void wait_for_block() {
  if (world().setup.ignored_call != "__syncthreads")
    FiberBlock::instance().stop(Fiber::Stop::at_barrier);
}

std::uint32_t exchange_in_warp(std::uint32_t value, int lane_mask) {
  FiberBlock& block = FiberBlock::instance();
  block.fiber().offered = value;
  block.stop(Fiber::Stop::at_shuffle);
  return block.fiber(threadIdx.x ^ static_cast<unsigned>(lane_mask)).shuffled;
}

}  // namespace shard::test
