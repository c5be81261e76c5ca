// Locality-sensitive hashing: each round buckets the hashes by a few bits, and compares in buckets.
#include "jobs/audit/duplicates/near_search.h"

#include <algorithm>
#include <numeric>

#include "base/rng.h"
#include "formats/common/cpu_dispatch.h"

namespace shard::audit {
namespace {

using image::PerceptualHash;

constexpr std::size_t rounds = 32;
/// Enough that ten million unrelated hashes leave most buckets with a single one.
constexpr std::size_t sampled_bits = 24;
/// A hash is compared with at most this many others in its bucket.
constexpr std::size_t max_comparisons = 256;

constexpr std::uint64_t shared_bytes_per_hash = sizeof(PerceptualHash) + sizeof(std::uint32_t) + 1;
constexpr std::uint64_t worker_bytes_per_hash = 2 * sizeof(std::uint64_t);

/// Samples only the even bits, which mirroring does not change.
PerceptualHash::Bits mask_of(std::size_t round) {
  std::array<std::size_t, 128> bits{};
  std::iota(bits.begin(), bits.end(), 0);
  Rng{round}.shuffle<std::size_t>(bits);
  PerceptualHash::Bits mask{};
  for (const std::size_t bit : std::span(bits).first(sampled_bits))
    mask.at(bit / 64) |= std::uint64_t{1} << (bit % 64);
  return mask;
}

/// An entry's upper half is a hash of the sampled bits, and its lower half is the image's number.
std::uint32_t number_in(std::uint64_t entry) { return static_cast<std::uint32_t>(entry); }

/// Sorts by the upper halves. The sort is stable, so the numbers in a bucket stay in order.
void radix_sort(std::vector<std::uint64_t>& entries, std::vector<std::uint64_t>& spare) {
  constexpr unsigned digit_bits = 11;
  for (unsigned shift = 32; shift < 64; shift += digit_bits) {
    const auto digit = [&](std::uint64_t entry) { return (entry >> shift) % (1U << digit_bits); };
    std::array<std::uint32_t, 1U << digit_bits> starts{};
    for (const std::uint64_t entry : entries) ++starts[digit(entry)];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
    for (const std::uint64_t entry : entries) spare[starts[digit(entry)]++] = entry;
    entries.swap(spare);
  }
}

/// The number of the first candidate that is near `hash`, or `limit` if that is lower.
SHARD_KERNEL std::uint32_t first_near(const PerceptualHash& hash,
                                      std::span<const std::uint64_t> candidates,
                                      const PerceptualHash* hashes, unsigned max_bits,
                                      std::uint32_t limit) {
  for (const std::uint64_t entry : candidates) {
    if (number_in(entry) >= limit) break;
    if (hash.distance(hashes[number_in(entry)]) <= max_bits) return number_in(entry);
  }
  return limit;
}

class NeighbourSearch {
 public:
  NeighbourSearch(std::span<const PerceptualHash> hashes, unsigned max_bits)
      : hashes_(hashes), max_bits_(max_bits), first_(hashes.size()), truncations_(hashes.size()) {
    std::iota(first_.begin(), first_.end(), 0);
  }

  void run_worker(Job& job, WorkCounter& counter) {
    std::vector<std::uint64_t> entries(hashes_.size());
    std::vector<std::uint64_t> spare(hashes_.size());
    while (const auto round = counter.next()) {
      const PerceptualHash::Bits mask = mask_of(*round);
      for (std::size_t i = 0; i < hashes_.size(); ++i) {
        const PerceptualHash::Bits& even = hashes_[i].even;
        entries[i] = (Rng{even[0] & mask[0], even[1] & mask[1]}.next() << 32) | i;
      }
      radix_sort(entries, spare);
      compare(job, entries);
    }
  }

  Neighbours finish() {
    std::uint64_t crowded = 0;
    for (std::size_t i = 0; i < first_.size(); ++i)
      crowded += first_[i] == i && truncations_[i] > rounds / 2 ? 1U : 0U;
    return {std::move(first_), crowded};
  }

 private:
  void compare(const Job& job, std::span<const std::uint64_t> entries) {
    constexpr std::size_t lead = 32;
    const auto shares_bucket = [&](std::size_t a, std::size_t b) {
      return (entries[a] ^ entries[b]) >> 32 == 0;
    };
    for (std::size_t i = 1, bucket = 0; i < entries.size(); ++i) {
      if (i % (1 << 16) == 0) job.checkpoint();
      if (i + lead < entries.size() && shares_bucket(i + lead - 1, i + lead)) {
        __builtin_prefetch(&hashes_[number_in(entries[i + lead - 1])]);
        __builtin_prefetch(&hashes_[number_in(entries[i + lead])]);
        __builtin_prefetch(&first_[number_in(entries[i + lead])]);
      }
      if (!shares_bucket(bucket, i)) bucket = i;
      if (bucket < i)
        find_first_neighbour(number_in(entries[i]), entries.subspan(bucket, i - bucket));
    }
  }

  void find_first_neighbour(std::uint32_t number, std::span<const std::uint64_t> earlier) {
    if (earlier.size() > max_comparisons) ++std::atomic_ref(truncations_[number]);
    const std::atomic_ref first(first_[number]);
    std::uint32_t known = first.load();
    const std::uint32_t found = dispatch<first_near>(
        hashes_[number], earlier.first(std::min(earlier.size(), max_comparisons)), hashes_.data(),
        max_bits_, known);
    while (found < known && !first.compare_exchange_weak(known, found)) {
    }
  }

  std::span<const PerceptualHash> hashes_;
  unsigned max_bits_;
  std::vector<std::uint32_t> first_;
  std::vector<std::uint8_t> truncations_;
};

}  // namespace

std::uint64_t near_search_bytes(std::uint64_t hashes) {
  return hashes * (shared_bytes_per_hash + worker_bytes_per_hash);
}

Neighbours find_neighbours(Job& job, std::span<const PerceptualHash> hashes, unsigned max_bits,
                           std::uint64_t memory_bytes) {
  const std::uint64_t spare =
      memory_bytes - std::min(memory_bytes, near_search_bytes(hashes.size()));
  const std::uint64_t workers = 1 + (spare / ((hashes.size() * worker_bytes_per_hash) + 1));
  NeighbourSearch search(hashes, max_bits);
  WorkCounter counter(rounds);
  job.run_workers(std::min<std::uint64_t>({workers, job.threads(), rounds}),
                  [&] { search.run_worker(job, counter); });
  return search.finish();
}

}  // namespace shard::audit
