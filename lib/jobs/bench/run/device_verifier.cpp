// Implements DeviceVerifier by joining the GPU's checksums of small ranges into the expected ones.
#include "jobs/bench/run/device_verifier.h"

#include <algorithm>

#include "formats/common/crc32c.h"

namespace shard {

void DeviceVerifier::send(std::size_t slot, Bytes block) {
  if (index_ == nullptr && !block.empty()) {
    planned_ = sent_ + block.size();
    expected_.push_back({sent_, planned_, crc32c(block)});
  }
  link_.send(slot, block, add_block(slot, block.size(), block));
}

/// Members begin on tar's 512-byte grid, so the ranges are as few and as aligned as the link needs.
std::span<const gpu::ChecksumRange> DeviceVerifier::add_block(std::size_t slot,
                                                              std::size_t block_bytes,
                                                              Bytes on_host) {
  SentBlock& sent = in_flight_.emplace_back(SentBlock{slot, {}, on_host});
  const std::uint64_t end = sent_ + block_bytes;
  for (std::uint64_t at = sent_; at < end && (at < planned_ || expect_next_member());) {
    const auto size =
        std::min<std::uint64_t>(std::min(planned_, end) - at, gpu::ChecksumRange::max_bytes);
    sent.ranges.push_back(
        {static_cast<std::uint32_t>(at - sent_), static_cast<std::uint32_t>(size)});
    at += size;
  }
  sent_ = end;
  return sent.ranges;
}

bool DeviceVerifier::expect_next_member() {
  if (planned_ >= index_->head().shard_bytes) return false;
  ExpectedRange range{planned_, index_->head().shard_bytes};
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
  while (std::ranges::find(in_flight_, slot, &SentBlock::slot) != in_flight_.end())
    receive_oldest();
}

void DeviceVerifier::receive_oldest() {
  const gpu::Trace trace("wait for the GPU");
  const SentBlock& sent = in_flight_.front();
  const std::span<const std::uint32_t> checksums = link_.receive(sent.slot);
  for (std::size_t i = 0; i < sent.ranges.size(); ++i) {
    crc_so_far_ = crc32c_join(crc_so_far_, checksums[i], sent.ranges[i].size);
    received_ += sent.ranges[i].size;
    if (received_ < expected_.front().end) continue;
    if (const auto [begin, end, crc] = expected_.front(); crc_so_far_ != crc)
      corrupt_.push_back({begin, end, locate_damage(sent, checksums.first(i + 1))});
    expected_.pop_front();
    crc_so_far_ = 0;
    checked_ = received_;
  }
  in_flight_.pop_front();
}

DamagePlace DeviceVerifier::locate_damage(const SentBlock& block,
                                          std::span<const std::uint32_t> checksums) const {
  if (index_ == nullptr) return DamagePlace::transfer;
  if (block.on_host.empty()) return DamagePlace::unknown;
  std::uint64_t left = expected_.front().end - expected_.front().begin;
  for (std::size_t i = checksums.size(); left > 0 && i-- > 0; left -= block.ranges[i].size) {
    const auto [offset, size] = block.ranges[i];
    if (crc32c(block.on_host.subspan(offset, size)) != checksums[i]) return DamagePlace::transfer;
  }
  return left == 0 ? DamagePlace::before_copy : DamagePlace::unknown;
}

const CorruptRange* DeviceVerifier::find_corrupt(std::uint64_t begin, std::uint64_t end) const {
  const auto first = std::ranges::upper_bound(corrupt_, begin, {}, &CorruptRange::end);
  return first != corrupt_.end() && first->begin < end ? &*first : nullptr;
}

}  // namespace shard
