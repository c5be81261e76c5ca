// Which samples a rank takes in an epoch, and in which order. It follows from the shards' counts
// alone, so ranks agree without a word, and any step can be resumed without reading up to it.
//
// The shards, shuffled, form a ring of samples. Each rank takes an arc of it, and cuts that into a
// few strands. A window is the next stretch of every strand, in shuffled order.
#pragma once

#include <cstdint>
#include <vector>

namespace shard::loading {

/// What becomes of the samples that fill no batch on every rank.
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

/// Samples that follow each other in a shard.
struct SampleRange {
  std::size_t strand = 0;
  std::size_t shard = 0;
  std::uint64_t first = 0;
  std::uint64_t count = 0;
};

struct Window {
  std::vector<SampleRange> ranges;
  /// The samples in their turn, numbered through the stretches.
  std::vector<std::uint32_t> order;
  bool is_padding = false;
};

class Sampler {
 public:
  static constexpr std::size_t max_strands = 8;

  /// The same for every rank and epoch. Throws Error if there would be none, or they cannot be
  /// equal.
  static std::uint64_t count_steps(std::uint64_t samples, const SamplerOptions& sampler);

  Sampler(const std::vector<std::uint64_t>& shard_samples, const SamplerOptions& sampler,
          std::uint64_t epoch);

  [[nodiscard]] std::uint64_t steps() const { return steps_; }
  /// How many samples the rank takes before a step. This also takes steps().
  [[nodiscard]] std::uint64_t taken_before(std::uint64_t step) const;

  /// Padding is the last window, if there is any.
  [[nodiscard]] std::uint64_t windows() const;
  [[nodiscard]] Window window(std::uint64_t number) const;
  /// The window in which the rank goes on after so many samples, and its place in the order there.
  [[nodiscard]] std::pair<std::uint64_t, std::uint64_t> find(std::uint64_t taken) const;

 private:
  [[nodiscard]] std::uint64_t own_windows() const;
  void add_ranges(Window& window, std::size_t strand, std::uint64_t begin,
                  std::uint64_t count) const;

  SamplerOptions options_;
  std::uint64_t epoch_;
  std::vector<std::size_t> ring_;    ///< The shards.
  std::vector<std::uint64_t> ends_;  ///< Of each in the ring.
  std::uint64_t steps_ = 0;
  std::uint64_t arc_begin_ = 0;
  std::uint64_t arc_samples_ = 0;
  std::uint64_t padding_ = 0;
};

}  // namespace shard::loading
