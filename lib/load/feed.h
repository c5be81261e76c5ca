#pragma once

#include <deque>

#include "load/loader.h"
#include "load/stage.h"

namespace shard::loading {

/// A rank's samples in their turn. It has the next window read while one is taken. For one thread.
class Feed {
 public:
  /// Goes on after `taken` samples. `schedule` must outlive it.
  Feed(std::shared_ptr<Loader> loader, const Schedule& schedule, std::uint64_t taken);

  /// These two do not wait: the sample's piece may not have been read yet.
  Pick next();
  Pick fetch(std::uint64_t number);

 private:
  struct Strand {
    std::size_t shard = 0;
    std::shared_ptr<PieceReader> reader;
    std::shared_future<void> last_read;
  };

  void begin_window(std::uint64_t skipped);
  /// Cuts the first piece off a stretch, and begins to read it.
  std::shared_ptr<const Piece> begin_piece(Stretch& stretch, Strand& strand);

  std::shared_ptr<Loader> loader_;
  const Schedule& schedule_;
  std::uint64_t next_window_ = 0;
  std::deque<Pick> picks_;
  std::array<Strand, Schedule::max_strands> strands_;
  Stage readers_;
};

}  // namespace shard::loading
