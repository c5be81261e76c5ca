#include "jobs/bench/run/device_verifier.h"

#include <algorithm>

#include "formats/common/crc32c.h"

namespace shard {

void DeviceVerifier::send(std::size_t slot, Bytes block) {
  if (index_ == nullptr && !block.empty()) {
    planned_ = sent_ + block.size();
    expected_.push_back({sent_, planned_, crc32c(block)});
  }
  link_.send(slot, block, cut_into_pieces(slot, block.size()).pieces);
}

void DeviceVerifier::check(std::size_t slot, std::size_t block_bytes) {
  link_.check(slot, cut_into_pieces(slot, block_bytes).pieces);
}

/// Ranges begin on tar's grid, so the pieces are as few and as well aligned as the link needs.
const DeviceVerifier::Flight& DeviceVerifier::cut_into_pieces(std::size_t slot,
                                                              std::size_t block_bytes) {
  Flight& flight = flights_.emplace_back(Flight{slot});
  const std::uint64_t end = sent_ + block_bytes;
  for (std::uint64_t at = sent_; at < end && (at < planned_ || expect_next_of_index());) {
    const auto size =
        std::min<std::uint64_t>(std::min(planned_, end) - at, gpu::ChecksumRange::max_bytes);
    flight.pieces.push_back(
        {static_cast<std::uint32_t>(at - sent_), static_cast<std::uint32_t>(size)});
    at += size;
  }
  sent_ = end;
  return flight;
}

bool DeviceVerifier::expect_next_of_index() {
  if (planned_ >= index_->head().shard_bytes) return false;
  Range range{planned_, index_->head().shard_bytes};
  std::uint64_t zeros = range.end - range.begin;
  if (next_member_ < index_->first_member(index_->samples())) {
    const Extent extent = index_->extent(next_member_++);
    range.end = index_->end_of(extent);
    range.crc = crc32c_join(extent.header_crc, extent.crc, extent.size);
    zeros = range.end - extent.offset - extent.size;
  }
  range.crc = crc32c_of_zeros(zeros, range.crc);
  planned_ = range.end;
  expected_.push_back(range);
  return true;
}

void DeviceVerifier::reclaim(std::size_t slot) {
  while (std::ranges::find(flights_, slot, &Flight::slot) != flights_.end()) land();
}

void DeviceVerifier::reclaim_all() {
  while (!flights_.empty()) land();
}

void DeviceVerifier::land() {
  const gpu::Trace trace("wait for the GPU");
  const Flight& flight = flights_.front();
  const std::span<const std::uint32_t> checksums = link_.receive(flight.slot);
  for (std::size_t i = 0; i < flight.pieces.size(); ++i) {
    crc_so_far_ = crc32c_join(crc_so_far_, checksums[i], flight.pieces[i].size);
    landed_ += flight.pieces[i].size;
    if (landed_ < expected_.front().end) continue;
    if (crc_so_far_ != expected_.front().crc) spoiled_.push_back(expected_.front());
    expected_.pop_front();
    crc_so_far_ = 0;
    judged_ = landed_;
  }
  flights_.pop_front();
}

bool DeviceVerifier::spoiled(std::uint64_t begin, std::uint64_t end) const {
  const auto first = std::ranges::upper_bound(spoiled_, begin, {}, &Range::end);
  return first != spoiled_.end() && first->begin < end;
}

}  // namespace shard
