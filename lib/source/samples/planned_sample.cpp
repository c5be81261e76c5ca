// Looks up and adds the members of a PlannedSample, and describes a skipped sample.
#include "source/samples/planned_sample.h"

#include <algorithm>

#include "formats/tar/header.h"

namespace shard {

const PlannedMember* PlannedSample::find(std::string_view field) const {
  const auto found = std::ranges::find(members, field, &PlannedMember::field);
  return found == members.end() ? nullptr : &*found;
}

void PlannedSample::add_generated(std::string_view field, std::string content) {
  members.insert(
      std::ranges::lower_bound(members, field, std::less<>(), &PlannedMember::field),
      {.field = std::string(field), .size = content.size(), .content = std::move(content)});
}

std::uint64_t PlannedSample::tar_bytes() const {
  std::uint64_t bytes = 0;
  for (const PlannedMember& member : members)
    bytes += tar::member_bytes(member.size, key.size() + 1 + member.field.size());
  return bytes;
}

const PlannedMember& PlannedSample::first_file() const {
  const auto found =
      std::ranges::find_if(members, [](const auto& member) { return !member.path.empty(); });
  return found != members.end() ? *found : members.front();
}

Skip PlannedSample::skipped(const PlannedMember& culprit, Skip why) const {
  why.path = culprit.path.empty() ? key : culprit.path;
  why.key = key;
  for (const PlannedMember& member : members) {
    if (!member.path.empty()) why.files.push_back(member.path);
  }
  return why;
}

}  // namespace shard
