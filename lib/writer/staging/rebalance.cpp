// Moves samples from the ends of long tars to the ends of short ones, safely across crashes.
#include "writer/staging/rebalance.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/memory/buffer.h"
#include "base/message.h"
#include "formats/common/crc32c.h"
#include "formats/index/builder.h"
#include "formats/tar/header.h"
#include "writer/remote/remote_journal.h"

namespace shard {
namespace {

constexpr std::array<std::byte, tar::trailer_bytes> zeros{};
constexpr std::size_t copy_bytes = 1 << 20;

/// A staged shard being given a new tail. Its checksum follows from the indexes alone, so the
/// samples that stay are never read. A shard in a store only gets a recipe, for publishing to
/// follow.
class TailRewriter {
 public:
  TailRewriter(const StagingDir& staging, const ShardEntry& shard, std::uint64_t samples_kept)
      : folder_(staging.folder_of(shard.name)),
        shard_(shard),
        file_(File::open_or_create(folder_ / staged_name(shard.name))) {
    const Index index = load_staged_index(folder_, shard);
    for (std::size_t sample = 0; sample < samples_kept; ++sample) record(index, sample);
    if (staging.remote() != nullptr) recipe_ = {{{shard.name, 0, size_}}, zeros.size()};
  }

  /// Copies a sample's bytes to the end. record() must follow.
  void copy(const ShardEntry& source, const File& from, const Index& index, std::size_t sample,
            const Buffer& buffer) {
    const std::uint64_t start = index.start_of(sample);
    const std::uint64_t bytes = index.start_of(sample + 1) - start;
    if (recipe_) {
      if (recipe_->pieces.back().shard != source.name)
        recipe_->pieces.push_back({source.name, start});
      recipe_->pieces.back().size += bytes;
      return;
    }
    require_not_truncated();
    for (std::uint64_t done = 0; done < bytes; done += buffer.size()) {
      const auto piece = buffer.span().first(std::min<std::uint64_t>(buffer.size(), bytes - done));
      from.read_exactly(start + done, piece);
      file_.write(size_ + done, piece);
    }
  }

  StagedShard commit() {
    if (!recipe_) {
      require_not_truncated();
      file_.write(size_, zeros);
      file_.truncate(size_ + zeros.size());
      file_.sync();
    }
    const Path indexes = rebalanced_folder(folder_);
    make_folder(indexes);
    if (recipe_) save_recipe(indexes, *recipe_);
    StagedShard shard =
        stage_indexes(indexes, shard_, index_.finish(size_ + zeros.size(), crc32c(zeros, crc_)));
    sync_folder(indexes);
    sync_folder(folder_);
    shard.is_rebalanced = true;
    return shard;
  }

  void record(const Index& index, std::size_t sample) {
    index_.copy_sample(index, sample, size_);
    for (const std::size_t member : index.members_of(sample)) {
      const Extent extent = index.extent(member);
      const std::size_t name_bytes = index.key(sample).size() + 1 + index.field(member).size();
      crc_ = crc32c_join(crc_, extent.header_crc, tar::header_bytes(extent.size, name_bytes));
      crc_ = crc32c_join(crc_, extent.crc, extent.size);
      crc_ = crc32c(std::span(zeros).first(tar::padded(extent.size) - extent.size), crc_);
      size_ += tar::member_bytes(extent.size, name_bytes);
    }
  }

 private:
  /// Writing past the end would fill the gap with zeros.
  void require_not_truncated() const {
    if (file_.size() >= size_) return;
    throw_usage_error(
        file_.path(),
        message("this shard was truncated after it was written. Pass <overwrite> to start again"));
  }

  Path folder_;
  ShardEntry shard_;
  File file_;
  std::optional<ShardRecipe> recipe_;
  IndexBuilder index_;
  std::uint64_t size_ = 0;
  std::uint32_t crc_ = 0;
};

/// Rebalances one split. The samples beyond each shard's target count form one queue, from which
/// the short shards are filled in turn.
class Rebalancer {
 public:
  Rebalancer(const Job& job, const StagingDir& staging, std::span<const StagedShard> shards,
             std::span<const std::uint64_t> counts)
      : job_(job), staging_(staging), counts_(counts) {
    for (std::size_t i = 0; i < shards.size(); ++i) {
      const std::uint64_t held = shards_.emplace_back(shards[i].entry).samples;
      const std::uint64_t kept = std::min(held, counts[i]);
      surplus_before_.push_back(surplus_before_.back() + held - kept);
      deficit_before_.push_back(deficit_before_.back() + counts[i] - kept);
    }
  }

  [[nodiscard]] bool has_surplus() const { return surplus_before_.back() > 0; }

  /// Without `copies`, the samples were copied before a crash, and their old shards may be
  /// truncated.
  [[nodiscard]] StagedShard extend(std::size_t number, bool copies) const {
    const ShardEntry& shard = shards_[number];
    TailRewriter rewriter(staging_, shard, shard.samples);
    const Buffer buffer(copy_bytes);
    visit_surplus(
        deficit_before_[number], deficit_before_[number + 1],
        [&](const ShardEntry& source, const File& file, const Index& index, std::size_t sample) {
          if (copies) rewriter.copy(source, file, index, sample, buffer);
          rewriter.record(index, sample);
        });
    return rewriter.commit();
  }

  [[nodiscard]] StagedShard cut(std::size_t number) const {
    const ShardEntry& shard = shards_[number];
    return TailRewriter(staging_, shard, counts_[number]).commit();
  }

  void drop_unneeded(const OnDrop& on_drop) const {
    visit_surplus(deficit_before_.back(), surplus_before_.back(),
                  [&](const ShardEntry&, const File&, const Index& index, std::size_t sample) {
                    on_drop(index, sample);
                  });
  }

 private:
  template <class Visit>
  void visit_surplus(std::uint64_t position, std::uint64_t end, Visit visit) const {
    while (position < end) {
      const auto number = static_cast<std::size_t>(
          std::ranges::upper_bound(surplus_before_, position) - surplus_before_.begin() - 1);
      const ShardEntry& shard = shards_[number];
      const Path folder = staging_.folder_of(shard.name);
      const File file = File::open(folder / staged_name(shard.name));
      const Index index = load_staged_index(folder, shard);
      for (; position < std::min(end, surplus_before_[number + 1]); ++position) {
        job_.checkpoint();
        visit(shard, file, index, counts_[number] + position - surplus_before_[number]);
      }
    }
  }

  const Job& job_;
  const StagingDir& staging_;
  std::span<const std::uint64_t> counts_;
  std::vector<ShardEntry> shards_;
  std::vector<std::uint64_t> surplus_before_{0};
  std::vector<std::uint64_t> deficit_before_{0};
};

}  // namespace

std::vector<std::uint64_t> balanced_counts(std::span<const std::uint64_t> counts, std::size_t kept,
                                           bool equal) {
  std::vector<std::uint64_t> balanced(counts.size());
  if (kept == 0) return balanced;
  const std::uint64_t total = std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
  std::vector<std::size_t> fullest_first(kept);
  std::iota(fullest_first.begin(), fullest_first.end(), 0);
  std::ranges::stable_sort(fullest_first, std::greater(), [&](std::size_t i) { return counts[i]; });
  for (std::size_t rank = 0; rank < kept; ++rank) {
    balanced[fullest_first[rank]] = (total / kept) + (!equal && rank < total % kept ? 1 : 0);
  }
  return balanced;
}

void rebalance_shards(Job& job, std::size_t workers, const StagingDir& staging,
                      std::span<StagedShard> shards, std::span<const std::uint64_t> counts,
                      const OnDrop& on_drop) {
  const Rebalancer rebalancer(job, staging, shards, counts);
  if (!rebalancer.has_surplus()) return;
  rebalancer.drop_unneeded(on_drop);

  const std::string tails_saved = "tails-saved-" + shards.front().entry.split;
  const bool copies = !staging.is_marked(tails_saved);
  job.run_each(workers, shards.size(), [&](std::size_t i) {
    if (shards[i].entry.samples < counts[i]) shards[i] = rebalancer.extend(i, copies);
  });
  staging.mark(tails_saved);
  job.run_each(workers, shards.size(), [&](std::size_t i) {
    if (shards[i].entry.samples > counts[i]) shards[i] = rebalancer.cut(i);
  });
}

}  // namespace shard
