#include "load/feed.h"

namespace shard::loading {

Feed::Feed(std::shared_ptr<Loader> loader, const Schedule& schedule, std::uint64_t taken)
    : loader_(std::move(loader)), schedule_(schedule), readers_(Schedule::max_strands) {
  const auto [window, place] = schedule.find(taken);
  next_window_ = window;
  if (window < schedule.windows()) begin_window(place);
}

Pick Feed::next() {
  // Late enough that most of the window before has been let go, or there would be three.
  if (picks_.size() <= loader_->options().sharing.window_samples / 2 &&
      next_window_ < schedule_.windows()) {
    begin_window(0);
  }
  Pick pick = std::move(picks_.front());
  picks_.pop_front();
  return pick;
}

Pick Feed::fetch(std::uint64_t number) {
  const auto [shard, sample] = loader_->catalog().locate(number);
  Stretch stretch{.shard = shard, .first = sample, .count = 1};
  Strand strand;
  return {begin_piece(stretch, strand), sample, true};
}

void Feed::begin_window(std::uint64_t skipped) {
  Window window = schedule_.window(next_window_++);
  std::vector<Pick> picks(window.order.size());
  std::array<std::deque<std::pair<Stretch, std::size_t>>, Schedule::max_strands> due;
  std::size_t left = 0;
  for (const Stretch& stretch : window.stretches) {
    due.at(stretch.strand).emplace_back(stretch, left);
    left += stretch.count;
  }
  // The strands take turns, since the pieces of a compressed one wait for each other.
  for (std::size_t strand = 0; left > 0; strand = (strand + 1) % due.size()) {
    if (due[strand].empty()) continue;
    auto& [stretch, place] = due[strand].front();
    const std::shared_ptr<const Piece> piece = begin_piece(stretch, strands_.at(strand));
    for (std::size_t i = 0; i < piece->count; ++i) {
      picks[place++] = {piece, piece->first + i, window.is_padding};
    }
    left -= piece->count;
    if (stretch.count == 0) due[strand].pop_front();
  }
  for (const std::uint32_t place : std::span(window.order).subspan(skipped)) {
    picks_.push_back(std::move(picks[place]));
  }
}

std::shared_ptr<const Piece> Feed::begin_piece(Stretch& stretch, Strand& strand) {
  const Catalog& catalog = loader_->catalog();
  if (!strand.reader || strand.shard != stretch.shard) {
    strand = {stretch.shard, std::make_shared<PieceReader>(catalog, stretch.shard)};
  }
  const std::uint64_t count =
      piece_samples(catalog.manifest().shards[stretch.shard], stretch.count);
  auto piece = std::make_shared<Piece>(stretch.shard, stretch.first, count);
  stretch.first += count;
  stretch.count -= count;
  piece->is_read = readers_.add([loader = loader_, before = strand, piece] {
    if (before.last_read.valid() && before.reader->is_serial()) before.last_read.get();
    loader->tally.bytes_read += before.reader->read(*piece, &loader->slabs);
  });
  strand.last_read = piece->is_read;
  return piece;
}

}  // namespace shard::loading
