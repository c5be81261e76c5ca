#include "jobs/bench/run/held_sample.h"

#include "base/memory/budget.h"
#include "formats/image/sniff.h"
#include "media/image/image_processor.h"

namespace shard {

std::uint64_t HeldSample::memory_bytes() const {
  std::uint64_t bytes = sizeof *this + key.size();
  for (const HeldMember& member : members) bytes += sizeof member + member.payload.size();
  return bytes;
}

SampleConsumer hold_samples(const std::shared_ptr<ShardPass>& visit, bool every_payload,
                            std::uint64_t memory_bytes, std::vector<HeldSample>& held) {
  const auto take = [visit, &held](const ScannedSample& seen) {
    HeldSample& sample = held.emplace_back(
        HeldSample{visit, std::string(seen.key), seen.offset, seen.end - seen.offset});
    for (ScannedMember& member : seen.members) {
      sample.members.push_back(
          {image_format_of(member.field).has_value(), member.size(), std::move(member.payload)});
    }
  };
  const auto wants = [=](const ScannedMember& member) {
    const std::uint64_t size = member.size();
    const bool wanted =
        image_format_of(member.field) ? size <= image::max_file_bytes : every_payload;
    if (wanted && size > memory_bytes)
      throw_out_of_budget(size, visit->shard.at(member.extent.offset));
    return wanted;
  };
  return {take, wants};
}

void SampleQueue::push(std::vector<HeldSample>& samples, const std::stop_token& stop) {
  if (samples.empty()) return;
  std::unique_lock lock(mutex_);
  has_room_.wait(lock, stop, [&] { return bytes_ < capacity_bytes_; });
  for (HeldSample& sample : samples) {
    if (stop.stop_requested()) break;
    bytes_ += sample.memory_bytes();
    samples_.push_back(std::move(sample));
  }
  lock.unlock();
  has_samples_.notify_one();
  samples.clear();
}

void SampleQueue::reader_done() {
  const std::scoped_lock lock(mutex_);
  if (--readers_ == 0) has_samples_.notify_all();
}

std::vector<HeldSample> SampleQueue::pop(std::uint64_t bytes, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  has_samples_.wait(lock, stop, [&] { return !samples_.empty() || readers_ == 0; });
  return stop.stop_requested() ? std::vector<HeldSample>() : take(bytes);
}

std::vector<HeldSample> SampleQueue::try_pop(std::uint64_t bytes) {
  const std::scoped_lock lock(mutex_);
  return take(bytes);
}

std::vector<HeldSample> SampleQueue::take(std::uint64_t bytes) {
  std::vector<HeldSample> taken;
  const std::uint64_t before = bytes_;
  for (; !samples_.empty() && before - bytes_ < bytes; samples_.pop_front()) {
    bytes_ -= samples_.front().memory_bytes();
    taken.push_back(std::move(samples_.front()));
  }
  // Each wakes the next, since waking them all would cost more than the work on a large node.
  if (!samples_.empty()) has_samples_.notify_one();
  if (bytes_ < capacity_bytes_) has_room_.notify_one();
  return taken;
}

}  // namespace shard
