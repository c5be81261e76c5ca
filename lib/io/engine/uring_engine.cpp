#include <liburing.h>
#include <sys/eventfd.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <future>
#include <thread>

#include "base/stopwatch.h"
#include "io/engine/backlog.h"
#include "io/engine/engine.h"
#include "io/file.h"

namespace shard {
namespace {

[[noreturn]] void refuse(int error_number) {
  throw Error(ErrorKind::io, {}, "io_uring is unavailable: " + error_text(error_number));
}

/// A request in flight, with the room that the kernel fills for its stamp.
struct Slot : Backlog::Item {
  struct statx status{};
};

/// The kernel hands every statx on a ring to a worker thread, at many times the cost of a plain
/// call on a local disk. So stamps are taken by plain calls for as long as those are quick.
class Stamper {
 public:
  /// Takes the stamp, or leaves it to the ring.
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
    if (result < 0) refuse(-result);
    // Opens that block run on kernel workers, of which there are only a few per CPU by default.
    std::array<unsigned, 2> workers{depth, 0};
    io_uring_register_iowq_max_workers(&ring_, workers.data());
  }
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;
  ~Ring() { io_uring_queue_exit(&ring_); }

  /// Queues the next call of `request`. There is room: each request has one call out at a time.
  void queue(const Request& request, Slot* slot) {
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

  /// Submits, waits for a completion, and passes on all that have come. Returns 0 or an errno.
  template <class Take>
  int turn(Take take) {
    const int result = io_uring_submit_and_wait(&ring_, 1);
    io_uring_cqe* completion = nullptr;
    while (io_uring_cq_ready(&ring_) > 0 && io_uring_peek_cqe(&ring_, &completion) == 0) {
      auto* slot = static_cast<Slot*>(io_uring_cqe_get_data(completion));
      const int outcome = completion->res;
      io_uring_cqe_seen(&ring_, completion);
      take(slot, outcome);
    }
    return std::max(-result, 0);
  }

  /// Sandboxes and old kernels set up a ring and then refuse what we need of it.
  void prove() {
    std::array<std::byte, 1> byte{};
    Request request = Request::read_file(AT_FDCWD, "/dev/zero", 0, 0, byte, byte.size());
    while (request.step() != Request::Step::done) {
      queue(request, nullptr);
      for (bool answered = false; !answered;) {
        const int error = turn([&](Slot*, int outcome) {
          request.advance(outcome);
          answered = true;
        });
        if (error != 0 && error != EINTR) refuse(error);
      }
    }
    if (request.error() != 0) refuse(request.error());
  }

 private:
  const std::atomic<bool>& opens_are_slow_;
  io_uring ring_{};
};

/// Each ring has a thread, so that I/O goes on while the job's own threads compute.
class UringEngine final : public Engine {
 public:
  explicit UringEngine(unsigned depth_per_ring) : depth_(depth_per_ring) {}

  ~UringEngine() override {
    closing_ = true;
    for (const auto& server : servers_) eventfd_write(server->bell.descriptor(), 1);
    servers_.clear();
  }

  void add_ring() {
    const int bell = eventfd(0, EFD_CLOEXEC);
    if (bell < 0) refuse(errno);
    Server& server = *servers_.emplace_back(std::make_unique<Server>());
    server.bell = File(bell, {});
    std::promise<void> ready;
    std::future<void> proven = ready.get_future();
    server.thread = std::jthread([this, &server, ready = std::move(ready)]() mutable {
      std::optional<Ring> ring;
      try {
        ring.emplace(depth_, opens_are_slow_).prove();
      } catch (...) {
        ready.set_exception(std::current_exception());
        return;
      }
      ready.set_value();
      serve(server, *ring);
    });
    proven.get();
  }

  void start(Transfer& transfer) override {
    const std::scoped_lock lock(mutex_);
    backlog_.add(transfer);
    std::size_t unclaimed = transfer.requests.size();
    for (const auto& server : servers_) {
      if (unclaimed == 0 || !server->hungry) continue;
      server->hungry = false;
      eventfd_write(server->bell.descriptor(), 1);
      --unclaimed;
    }
  }

  void expect_slow_opens() override { opens_are_slow_ = true; }

  [[nodiscard]] std::string name() const override { return "io_uring"; }

 private:
  struct Server {
    File bell;            ///< Wakes the thread from its wait for completions.
    bool hungry = false;  ///< It has room, and found the backlog empty.
    std::jthread thread;
  };

  void serve(Server& server, Ring& ring) {
    std::vector<Slot> slots(depth_);
    std::vector<Slot*> free_slots;
    free_slots.reserve(slots.size());
    for (Slot& slot : slots) free_slots.push_back(&slot);

    std::array<std::byte, sizeof(eventfd_t)> rings_heard{};
    const Request listen = Request::read(server.bell.descriptor(), 0, rings_heard, 0);
    bool listening = true;
    ring.queue(listen, nullptr);

    Stamper stamper;
    const auto take = [&](Slot* slot, int outcome) {
      if (slot == nullptr) {
        listening = !closing_;
        if (listening) ring.queue(listen, nullptr);
        return;
      }
      Request& request = *slot->request;
      if (request.step() == Request::Step::restamp) request.set_stamp(stamp_of(slot->status));
      request.advance(outcome);
      if (request.step() == Request::Step::restamp) stamper.offer(request);
      if (request.step() != Request::Step::done) {
        ring.queue(request, slot);
      } else {
        slot->transfer->finish_one();
        free_slots.push_back(slot);
      }
    };
    while (listening) {
      fill(server, ring, free_slots);
      // On a proven ring, only a signal or a passing lack of memory fails a turn.
      if (ring.turn(take) != 0) std::this_thread::yield();
    }
  }

  void fill(Server& server, Ring& ring, std::vector<Slot*>& free_slots) {
    const std::scoped_lock lock(mutex_);
    for (; !free_slots.empty() && !backlog_.empty(); free_slots.pop_back()) {
      Slot* slot = free_slots.back();
      *slot = {backlog_.take()};
      ring.queue(*slot->request, slot);
    }
    server.hungry = !free_slots.empty();
  }

  unsigned depth_;
  std::mutex mutex_;
  Backlog backlog_;
  std::atomic<bool> opens_are_slow_ = false;
  std::atomic<bool> closing_ = false;
  std::vector<std::unique_ptr<Server>> servers_;
};

}  // namespace

std::unique_ptr<Engine> make_uring_engine(unsigned depth, unsigned rings) {
  auto engine = std::make_unique<UringEngine>(std::max(depth / rings, 1U));
  for (unsigned i = 0; i < rings; ++i) engine->add_ring();
  return engine;
}

}  // namespace shard
