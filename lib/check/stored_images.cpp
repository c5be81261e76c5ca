#include "check/stored_images.h"

#include "source/names.h"

namespace shard {
namespace {

constexpr std::size_t batch_bytes = 2 << 20;

}  // namespace

bool StoredImages::wants(const SeenMember& member) const {
  if (!is_image_field(member.field) || member.extent.size > image::max_file_bytes) return false;
  if (member.extent.size > job_.memory_bytes()) {
    refuse_memory(member.extent.size, shard_.at(member.extent.offset));
  }
  return true;
}

void StoredImages::add(const SeenSample& sample) {
  for (SeenMember& member : sample.members) {
    if (!is_image_field(member.field)) continue;
    ++images_;
    Location where = shard_.at(member.extent.offset, sample.key);
    if (member.extent.size > image::max_file_bytes) {
      findings_.add(image::oversized_file().at(std::move(where)));
      continue;
    }
    waiting_bytes_ += member.payload.size() + sizeof(Waiting);
    waiting_.push_back({std::move(where), std::string(member.field), std::move(member.payload)});
  }
  if (waiting_bytes_ >= batch_bytes) examine_waiting();
}

void StoredImages::examine_waiting() {
  parallel_each(waiting_.size(), 1, [&](std::size_t i) {
    job_.checkpoint();
    const auto& [where, field, payload] = waiting_[i];
    for (const image::Issue& issue : examiner_.examine(payload, field, where).issues) {
      findings_.add(issue.at(where));
    }
  });
  waiting_.clear();
  waiting_bytes_ = 0;
}

std::uint64_t StoredImages::finish() {
  examine_waiting();
  return images_;
}

}  // namespace shard
