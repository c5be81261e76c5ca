// RankSequence: the samples that one rank takes from one ring, in the order of their delivery.
//
// The rank takes a contiguous share of each pass over the ring, and splits it into a few sequential
// streams. A window holds the next samples of every stream, in shuffled order.
#pragma once

#include <optional>

#include "loader/sample_ring.h"

namespace shard::loading {

/// How many of `total` items the first `before` of `parts` get, if they are dealt round-robin.
inline std::uint64_t share_before(std::uint64_t total, std::uint64_t parts, std::uint64_t before) {
  return (total / parts * before) + std::min(total % parts, before);
}

struct ShuffleWindow {
  std::uint64_t first = 0;  ///< The position of its first sample in the sequence.
  std::vector<SampleRange> ranges;
  /// The delivery order, as positions in the concatenated ranges.
  std::vector<std::uint32_t> order;
  /// For each sample in the delivery order, the step that takes it. Set by the Sampler.
  std::vector<std::uint64_t> steps;
  std::uint32_t repeat = 0;  ///< As in RingPass.

  [[nodiscard]] bool is_padding() const { return repeat == 1; }
};

struct SequenceOptions {
  std::uint64_t rank = 0;
  std::uint64_t world_size = 1;
  /// Samples are dealt to the ranks in turn, ring after ring: this many before this ring's.
  std::uint64_t dealt_before = 0;
  std::uint64_t dealt = 0;  ///< How many of this ring's samples all ranks take together.
  std::uint64_t window_samples = 1;
  std::size_t streams = 1;
  bool shuffle = false;
  std::uint64_t seed = 0;
  std::uint64_t epoch = 0;
  std::uint64_t variant = 0;  ///< Tells apart the sequences that a rank has in one epoch.
};

class RankSequence {
 public:
  /// `ring` must outlive the sequence, and keep its passes.
  RankSequence(const SampleRing& ring, const SequenceOptions& options);

  /// Appends `count` repeats, from `position` on the ring.
  void pad(std::uint64_t position, std::uint64_t count);

  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] std::uint64_t window_samples() const { return options_.window_samples; }
  /// The window that holds the sample at `position`.
  [[nodiscard]] ShuffleWindow window(std::uint64_t position) const;
  /// Appends all but the first `seen` samples to `passes`, which correspond to the ring's passes.
  /// Call it before pad().
  void list_unseen(std::uint64_t seen, std::vector<RingPass>& passes) const;

 private:
  /// The rank's share of one pass.
  struct PassShare {
    std::optional<std::size_t> pass;  ///< Unset for padding.
    std::uint64_t begin = 0;          ///< Within the pass.
    std::uint64_t count = 0;
    std::uint64_t first = 0;  ///< Within the sequence.
    std::uint64_t first_window = 0;
  };

  void add_share(std::optional<std::size_t> pass, std::uint64_t begin, std::uint64_t count);
  /// Where a stream is in the pass, once the share's windows have held `given` samples.
  [[nodiscard]] std::uint64_t stream_at(const PassShare& share, std::size_t stream,
                                        std::uint64_t given) const;
  [[nodiscard]] std::vector<std::uint32_t> window_order(std::uint64_t number,
                                                        std::uint64_t samples) const;

  const SampleRing* ring_;
  SequenceOptions options_;
  std::vector<PassShare> shares_;
  std::uint64_t size_ = 0;
  std::uint64_t windows_ = 0;
};

}  // namespace shard::loading
