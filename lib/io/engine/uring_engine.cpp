// UringEngine: runs I/O requests on io_uring, with one thread for each ring.
#include <liburing.h>
#include <sys/eventfd.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <future>
#include <system_error>
#include <thread>

#include "base/stopwatch.h"
#include "io/engine/engine.h"
#include "io/file.h"

namespace shard {
namespace {

[[noreturn]] void throw_unavailable(int error_number) {
  throw Error(ErrorKind::io, {}, "io_uring is unavailable: " + error_text(error_number));
}

/// A request in flight, with the buffer that the kernel fills for its stamp.
struct RingSlot : Backlog::QueuedRequest {
  struct statx status{};
};

/// The kernel runs every statx of a ring on a worker thread, at many times the cost of a blocking
/// call on a local disk. So stamps are taken by blocking calls for as long as those are quick.
class StampScheduler {
 public:
  /// Takes the stamp now, or leaves the request for the ring.
  void offer(Request& request) {
    if (debt_seconds_ > max_debt_seconds) {
      debt_seconds_ -= credit_seconds;
      return;
    }
    const Stopwatch clock;
    request.step_blocking();
    debt_seconds_ = std::max(debt_seconds_ + clock.seconds() - credit_seconds, 0.0);
  }

 private:
  /// What each stamp may cost the ring's thread on average.
  static constexpr double credit_seconds = 3e-6;
  static constexpr double max_debt_seconds = 500e-6;

  double debt_seconds_ = 0;
};

/// One io_uring, which only the thread that made it may use.
class Ring {
 public:
  Ring(unsigned depth, const std::atomic<bool>& opens_are_slow) : opens_are_slow_(opens_are_slow) {
    // From Linux 6.1, completions can wait until we ask for them, which saves interrupts.
    int result = io_uring_queue_init(depth + 1, &ring_,
                                     IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN);
    if (result == -EINVAL) result = io_uring_queue_init(depth + 1, &ring_, 0);
    if (result < 0) throw_unavailable(-result);
    // Opens that block run on kernel workers, of which there are only a few per CPU by default.
    std::array<unsigned, 2> workers{depth, 0};
    io_uring_register_iowq_max_workers(&ring_, workers.data());
  }
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;
  ~Ring() { io_uring_queue_exit(&ring_); }

  /// Queues the next call of `request`. There is room: each request has one call out at a time.
  void queue(const Request& request, RingSlot* slot) {
    io_uring_sqe* entry = io_uring_get_sqe(&ring_);
    const std::span<std::byte> memory = request.rest();
    const auto length = static_cast<unsigned>(memory.size());
    switch (request.step()) {
      case Request::Step::open:
        io_uring_prep_openat(entry, request.descriptor(), request.path(), request.open_flags(), 0);
        // The kernel tries a cached name on our own thread, which would then wait for the server.
        if (opens_are_slow_) io_uring_sqe_set_flags(entry, IOSQE_ASYNC);
        break;
      case Request::Step::read:
        io_uring_prep_read(entry, request.descriptor(), memory.data(), length, request.offset());
        break;
      case Request::Step::write:
        io_uring_prep_write(entry, request.descriptor(), memory.data(), length, request.offset());
        break;
      case Request::Step::restamp:
        io_uring_prep_statx(entry, request.descriptor(), "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC,
                            STATX_SIZE | STATX_MTIME | STATX_INO, &slot->status);
        break;
      default:
        io_uring_prep_close(entry, request.descriptor());
    }
    io_uring_sqe_set_data(entry, slot);
  }

  /// Submits, waits for a completion, and passes all completions to `take`. Returns 0 or an errno.
  template <class Take>
  int submit_and_reap(Take take) {
    const int result = io_uring_submit_and_wait(&ring_, 1);
    io_uring_cqe* completion = nullptr;
    while (io_uring_cq_ready(&ring_) > 0 && io_uring_peek_cqe(&ring_, &completion) == 0) {
      auto* slot = static_cast<RingSlot*>(io_uring_cqe_get_data(completion));
      const int outcome = completion->res;
      io_uring_cqe_seen(&ring_, completion);
      take(slot, outcome);
    }
    return std::max(-result, 0);
  }

  /// Tries a real read: sandboxes and old kernels may set up a ring and then refuse its calls.
  void self_test() {
    std::array<std::byte, 1> byte{};
    Request request = Request::read_file(AT_FDCWD, "/dev/zero", 0, 0, byte, byte.size());
    while (request.step() != Request::Step::done) {
      queue(request, nullptr);
      for (bool answered = false; !answered;) {
        const int error = submit_and_reap([&](RingSlot*, int outcome) {
          request.advance(outcome);
          answered = true;
        });
        if (error != 0 && error != EINTR) throw_unavailable(error);
      }
    }
    if (request.error() != 0) throw_unavailable(request.error());
  }

 private:
  const std::atomic<bool>& opens_are_slow_;
  io_uring ring_{};
};

/// Each ring has a thread, so that I/O continues while the job's own threads compute.
class UringEngine final : public Engine {
 public:
  explicit UringEngine(unsigned depth_per_ring) : depth_(depth_per_ring) {}

  ~UringEngine() override {
    closing_ = true;
    for (const auto& owner : threads_) eventfd_write(owner->wakeup.descriptor(), 1);
    threads_.clear();
  }

  void add_ring() {
    const int wakeup = eventfd(0, EFD_CLOEXEC);
    if (wakeup < 0) throw_unavailable(errno);
    RingThread& owner = *threads_.emplace_back(std::make_unique<RingThread>());
    owner.wakeup = File(wakeup, {});
    std::promise<void> ready;
    std::future<void> tested = ready.get_future();
    owner.thread = std::jthread([this, &owner, ready = std::move(ready)]() mutable {
      std::optional<Ring> ring;
      try {
        ring.emplace(depth_, opens_are_slow_).self_test();
      } catch (...) {
        ready.set_exception(std::current_exception());
        return;
      }
      ready.set_value();
      serve(owner, *ring);
    });
    tested.get();
  }

  void start_local(Transfer& transfer) override {
    const std::scoped_lock lock(mutex_);
    backlog_.add(transfer);
    std::size_t unclaimed = transfer.requests.size();
    for (const auto& owner : threads_) {
      if (unclaimed == 0 || !owner->wants_work) continue;
      owner->wants_work = false;
      eventfd_write(owner->wakeup.descriptor(), 1);
      --unclaimed;
    }
  }

  void expect_slow_opens() override { opens_are_slow_ = true; }

  [[nodiscard]] std::string name() const override { return "io_uring"; }

 private:
  struct RingThread {
    File wakeup;              ///< An eventfd that ends the wait for completions.
    bool wants_work = false;  ///< The ring has room, and the backlog was empty.
    std::jthread thread;
  };

  void serve(RingThread& owner, Ring& ring) {
    std::vector<RingSlot> slots(depth_);
    std::vector<RingSlot*> free_slots;
    free_slots.reserve(slots.size());
    for (RingSlot& slot : slots) free_slots.push_back(&slot);

    std::array<std::byte, sizeof(eventfd_t)> wakeup_count{};
    const Request listen = Request::read(owner.wakeup.descriptor(), 0, wakeup_count, 0);
    bool listening = true;
    ring.queue(listen, nullptr);

    StampScheduler stamper;
    const auto take = [&](RingSlot* slot, int outcome) {
      if (slot == nullptr) {
        listening = !closing_;
        if (listening) ring.queue(listen, nullptr);
        return;
      }
      Request& request = *slot->request;
      if (request.step() == Request::Step::restamp) request.set_stamp(stamp_of(slot->status));
      if (outcome == -ECANCELED) {
        request.step_blocking();  // the limit on processes kept the kernel from starting a worker
      } else {
        request.advance(outcome);
      }
      if (request.step() == Request::Step::restamp) stamper.offer(request);
      if (request.step() != Request::Step::done) {
        ring.queue(request, slot);
      } else {
        slot->transfer->finish_one();
        free_slots.push_back(slot);
      }
    };
    while (listening) {
      fill(owner, ring, free_slots);
      // After the self-test, only a signal or a brief lack of memory makes this fail.
      if (ring.submit_and_reap(take) != 0) std::this_thread::yield();
    }
  }

  void fill(RingThread& owner, Ring& ring, std::vector<RingSlot*>& free_slots) {
    const std::scoped_lock lock(mutex_);
    for (; !free_slots.empty() && !backlog_.empty(); free_slots.pop_back()) {
      RingSlot* slot = free_slots.back();
      *slot = {backlog_.take()};
      ring.queue(*slot->request, slot);
    }
    owner.wants_work = !free_slots.empty();
  }

  unsigned depth_;
  std::mutex mutex_;
  Backlog backlog_;
  std::atomic<bool> opens_are_slow_ = false;
  std::atomic<bool> closing_ = false;
  std::vector<std::unique_ptr<RingThread>> threads_;
};

}  // namespace

std::unique_ptr<Engine> make_uring_engine(unsigned depth, unsigned rings) {
  auto engine = std::make_unique<UringEngine>(std::max(depth / rings, 1U));
  try {
    for (unsigned i = 0; i < rings; ++i) engine->add_ring();
  } catch (const std::system_error&) {
    throw Error(ErrorKind::io, {},
                "io_uring is unavailable: the limit on processes (ulimit -u) is too low to start "
                "the I/O threads");
  }
  return engine;
}

}  // namespace shard
