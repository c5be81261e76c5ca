// Sampler: decides which samples a rank takes in an epoch, and in which order.
//
// The order depends only on the options and the shards' sample counts, so ranks need no
// communication, and any step can be resumed without reading up to it. The shuffled shards form a
// ring of samples. Each rank takes a contiguous share of the ring, and splits it into a few
// sequential streams. A window holds the next samples of every stream, in shuffled order.
#pragma once

#include <cstdint>
#include <vector>

namespace shard::loading {

/// What to do with the last samples, which do not fill a batch on every rank.
enum class Remainder : std::uint8_t { keep, drop, pad };

struct SamplerOptions {
  std::uint64_t batch_size = 1;
  std::uint64_t rank = 0;
  std::uint64_t world_size = 1;
  Remainder remainder = Remainder::keep;
  bool shuffle = true;
  std::uint64_t seed = 0;
  std::uint64_t window_samples = 1;
};

/// Consecutive samples of a shard.
struct SampleRange {
  std::size_t stream = 0;
  std::size_t shard = 0;
  std::uint64_t first = 0;
  std::uint64_t count = 0;
};

struct ShuffleWindow {
  std::vector<SampleRange> ranges;
  /// The delivery order, as positions in the concatenated ranges.
  std::vector<std::uint32_t> order;
  bool is_padding = false;
};

class Sampler {
 public:
  static constexpr std::size_t max_streams = 8;

  /// The same for every rank and epoch. Throws Error if it would be 0, or differ between ranks.
  static std::uint64_t count_steps(std::uint64_t samples, const SamplerOptions& options);

  Sampler(const std::vector<std::uint64_t>& shard_samples, const SamplerOptions& options,
          std::uint64_t epoch);

  [[nodiscard]] std::uint64_t steps() const { return steps_; }
  /// The rank's samples, with its padding.
  [[nodiscard]] std::uint64_t samples() const { return share_samples_ + padding_; }
  /// How many samples the rank takes before `step`, which may equal steps().
  [[nodiscard]] std::uint64_t taken_before(std::uint64_t step) const;

  /// Padding is the last window, if there is any.
  [[nodiscard]] std::uint64_t windows() const { return data_windows() + (padding_ > 0 ? 1 : 0); }
  [[nodiscard]] ShuffleWindow window(std::uint64_t number) const;
  /// The window of the sample that follows `taken` others, and its position in that window.
  [[nodiscard]] std::pair<std::uint64_t, std::uint64_t> find(std::uint64_t taken) const;

 private:
  [[nodiscard]] std::uint64_t data_windows() const;
  void add_ranges(ShuffleWindow& window, std::size_t stream, std::uint64_t begin,
                  std::uint64_t count) const;

  SamplerOptions options_;
  std::uint64_t epoch_;
  std::vector<std::size_t> ring_;    ///< The shards, in shuffled order.
  std::vector<std::uint64_t> ends_;  ///< The running total of samples along `ring_`.
  std::uint64_t steps_ = 0;
  std::uint64_t share_begin_ = 0;
  std::uint64_t share_samples_ = 0;
  std::uint64_t padding_ = 0;
};

}  // namespace shard::loading
