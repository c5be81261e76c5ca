// BatchSender: gathers bytes in a pinned ring, sends them to a GPU, and verifies them there.
#pragma once

#include <algorithm>

#include "io/block_reader.h"
#include "jobs/bench/run/device_verifier.h"

namespace shard {

/// For one thread. Every call may throw Error.
class BatchSender {
 public:
  explicit BatchSender(const gpu::Gpu& gpu)
      : link_(gpu::make_link(gpu, ring_.slots(), ring_.block_bytes(), ring_.memory())),
        verifier_(*link_, nullptr) {}

  /// How many bytes have been appended.
  [[nodiscard]] std::uint64_t position() const { return verifier_.sent_bytes() + filled_; }

  void append(Bytes bytes) {
    while (!bytes.empty()) {
      const std::span room = make_room(bytes.size());
      std::ranges::copy(bytes.first(room.size()), room.begin());
      bytes = bytes.subspan(room.size());
    }
  }

  void append_zeros(std::uint64_t count) {
    while (count > 0) {
      const std::span room = make_room(count);
      std::ranges::fill(room, std::byte{0});
      count -= room.size();
    }
  }

  /// Returns once all bytes are on the GPU, and the verifier has checked them.
  const DeviceVerifier& finish() {
    flush();
    verifier_.reclaim_all();
    return verifier_;
  }

 private:
  void flush() {
    if (filled_ == 0) return;
    verifier_.send(slot_, ring_.slot(slot_).first(filled_));
    slot_ = (slot_ + 1) % ring_.slots();
    filled_ = 0;
  }

  std::span<std::byte> make_room(std::uint64_t wanted) {
    if (filled_ == ring_.block_bytes()) flush();
    if (filled_ == 0) verifier_.reclaim(slot_);
    const std::span room = ring_.slot(slot_).subspan(
        filled_, std::min<std::uint64_t>(wanted, ring_.block_bytes() - filled_));
    filled_ += room.size();
    return room;
  }

  BlockRing ring_{2, 1 << 20};
  std::unique_ptr<gpu::DeviceLink> link_;
  DeviceVerifier verifier_;
  std::size_t slot_ = 0;
  std::size_t filled_ = 0;
};

}  // namespace shard
