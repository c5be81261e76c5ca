// IndexedSamples: a SampleView that moves through one shard of a Catalog.
#pragma once

#include "query/sample_view.h"
#include "reader/catalog.h"

namespace shard {

/// The shard is opened only if a payload is read. Moving forward takes linear time in every format.
class IndexedSamples final : public SampleView {
 public:
  /// Loads the shard's index. `catalog` must outlive this object. Throws Error.
  IndexedSamples(const Catalog& catalog, std::size_t shard)
      : catalog_(catalog),
        shard_(shard),
        file_(catalog.shard(shard)),
        index_(catalog.index(shard)) {}

  /// Moves to the next sample that the catalog has, or at first to the first. False at the end.
  bool next();
  void move_to(std::size_t number);

  [[nodiscard]] std::size_t shard() const { return shard_; }
  [[nodiscard]] const ShardFile& file() const { return file_; }
  [[nodiscard]] const Index& index() const { return *index_; }
  /// The current sample's number in the index.
  [[nodiscard]] std::size_t number() const { return next_ - 1; }
  [[nodiscard]] Extent extent(std::size_t member) const { return index_->extent(first_ + member); }

  [[nodiscard]] std::string_view key() const override { return index_->key(number()); }
  [[nodiscard]] std::string_view split() const override { return file_.recorded->split; }
  [[nodiscard]] std::span<const std::string> classes() const override {
    return catalog_.manifest().classes;
  }
  [[nodiscard]] Location where() const override { return file_.at({}, key()); }
  [[nodiscard]] std::size_t members() const override { return members_; }
  [[nodiscard]] MemberFacts member(std::size_t number) const override;
  void read(std::size_t member, const PieceSink& take) override;

 private:
  [[nodiscard]] std::optional<IndexedImage> recorded_image(std::size_t member) const override {
    return index_->image(first_ + member);
  }
  [[nodiscard]] std::optional<MediaInfo> recorded_media(std::size_t member) const override {
    return index_->media(first_ + member);
  }
  [[nodiscard]] std::size_t history_bytes() const;

  const Catalog& catalog_;
  std::size_t shard_;
  ShardFile file_;
  std::shared_ptr<const Index> index_;
  std::optional<ShardReader> reader_;
  std::size_t next_ = 0;
  std::size_t first_ = 0;  ///< The index's number for the current sample's first member.
  std::size_t members_ = 0;
};

/// Calls `visit` for each shard in which the catalog has samples, on as many threads as the job's
/// memory has room for indexes. `step` must be a literal. Throws Error.
void for_each_shard(Job& job, std::string_view step, const Catalog& catalog,
                    const std::function<void(IndexedSamples&)>& visit);

}  // namespace shard
