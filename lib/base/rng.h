// Rng: a random number generator (SplitMix64) whose results are the same on every platform.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <utility>

namespace shard {

/// The standard library's distributions and shuffle differ between vendors, but a checkpoint must
/// mean the same order everywhere.
class Rng {
 public:
  /// Different lists of seeds give unrelated sequences.
  Rng(std::initializer_list<std::uint64_t> seeds) {
    for (const std::uint64_t seed : seeds) state_ = next() ^ seed;
  }

  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31);
  }

  std::uint64_t below(std::uint64_t end) { return next() % end; }

  double between(double low, double high) {
    return low + ((high - low) * static_cast<double>(next() >> 11) * 0x1p-53);
  }

  template <class T>
  void shuffle(std::span<T> items) {
    for (std::size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[below(i)]);
  }

 private:
  std::uint64_t state_ = 0;
};

}  // namespace shard
