#include "dataset/level.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/buffer.h"
#include "formats/common/crc32c.h"
#include "formats/index/builder.h"
#include "formats/tar/header.h"

namespace shard {
namespace {

constexpr std::array<std::byte, tar::trailer_bytes> zeros{};
constexpr std::size_t copy_bytes = 1 << 20;

/// A staged shard being given a new tail. Its checksum follows from the indexes alone, so the
/// samples that stay are never read.
class Retailer {
 public:
  Retailer(const Path& work, StagedShard& shard, std::uint64_t samples_kept)
      : work_(work), shard_(shard), file_(File::open_or_create(work / staged_name(name()))) {
    const Index index = load_staged_index(work, shard);
    for (std::size_t sample = 0; sample < samples_kept; ++sample) record(index, sample);
  }

  void append(const File& from, const Index& index, std::size_t sample, const Buffer& buffer) {
    const std::uint64_t start = index.start_of(sample);
    const std::uint64_t bytes = index.start_of(sample + 1) - start;
    for (std::uint64_t done = 0; done < bytes; done += buffer.size()) {
      const auto piece = buffer.span().first(std::min<std::uint64_t>(buffer.size(), bytes - done));
      from.read_exactly(start + done, piece);
      file_.write(size_ + done, piece);
    }
    record(index, sample);
  }

  void commit() {
    file_.write(size_, zeros);
    file_.truncate(size_ + zeros.size());
    file_.sync();
    shard_ = stage_indexes(work_, name(), shard_.entry.split,
                           index_.finish(size_ + zeros.size(), crc32c(zeros, crc_)));
  }

 private:
  [[nodiscard]] const std::string& name() const { return shard_.entry.name; }

  void record(const Index& index, std::size_t sample) {
    index_.copy_sample(index, sample, size_);
    for (const std::size_t member : index.members_of(sample)) {
      const Extent extent = index.extent(member);
      crc_ = crc32c_join(crc_, extent.header_crc, tar::header_bytes(extent.size));
      crc_ = crc32c_join(crc_, extent.crc, extent.size);
      crc_ = crc32c(std::span(zeros).first(tar::padded(extent.size) - extent.size), crc_);
      size_ += tar::member_bytes(extent.size);
    }
  }

  const Path& work_;
  StagedShard& shard_;
  File file_;
  IndexBuilder index_;
  std::uint64_t size_ = 0;
  std::uint32_t crc_ = 0;
};

/// Walks over the samples that lie beyond their shard's count, one shard open at a time.
class Surplus {
 public:
  Surplus(const Path& work, std::span<const StagedShard> shards,
          std::span<const std::uint64_t> counts)
      : work_(work), shards_(shards), counts_(counts) {}

  /// Passes the next such sample to `take`. Returns false if there is none.
  template <class Take>
  bool next(Take take) {
    while (!index_ || sample_ == index_->samples()) {
      if (next_shard_ == shards_.size()) return false;
      const StagedShard& shard = shards_[next_shard_];
      const std::uint64_t count = counts_[next_shard_++];
      if (shard.entry.samples <= count) continue;
      file_ = File::open(work_ / staged_name(shard.entry.name));
      index_ = load_staged_index(work_, shard);
      sample_ = count;
    }
    take(file_, *index_, sample_++);
    return true;
  }

 private:
  const Path& work_;
  std::span<const StagedShard> shards_;
  std::span<const std::uint64_t> counts_;
  std::size_t next_shard_ = 0;
  File file_;
  std::optional<Index> index_;
  std::size_t sample_ = 0;
};

}  // namespace

std::vector<std::uint64_t> level_counts(std::span<const std::uint64_t> counts, std::size_t kept,
                                        bool equal) {
  std::vector<std::uint64_t> levelled(counts.size());
  if (kept == 0) return levelled;
  const std::uint64_t total = std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
  std::vector<std::size_t> fullest_first(kept);
  std::iota(fullest_first.begin(), fullest_first.end(), 0);
  std::ranges::stable_sort(fullest_first, std::greater(), [&](std::size_t i) { return counts[i]; });
  for (std::size_t rank = 0; rank < kept; ++rank) {
    levelled[fullest_first[rank]] = (total / kept) + (!equal && rank < total % kept ? 1 : 0);
  }
  return levelled;
}

void level(Job& job, const Path& work, std::span<StagedShard> shards,
           std::span<const std::uint64_t> counts, const OnDrop& on_drop) {
  const Buffer buffer(copy_bytes);
  Surplus surplus(work, shards, counts);
  for (std::size_t i = 0; i < shards.size(); ++i) {
    const std::uint64_t held = shards[i].entry.samples;
    if (held >= counts[i]) continue;
    Retailer shard(work, shards[i], held);
    for (std::uint64_t count = held; count < counts[i]; ++count) {
      job.checkpoint();
      surplus.next([&](const File& file, const Index& index, std::size_t sample) {
        shard.append(file, index, sample, buffer);
      });
    }
    shard.commit();
  }

  const auto drop = [&](const File&, const Index& index, std::size_t sample) {
    on_drop(index, sample);
  };
  while (surplus.next(drop)) job.checkpoint();

  for (std::size_t i = 0; i < shards.size(); ++i) {
    job.checkpoint();
    if (shards[i].entry.samples > counts[i]) Retailer(work, shards[i], counts[i]).commit();
  }
}

}  // namespace shard
