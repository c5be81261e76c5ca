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

void put_sample(std::string& record, const PlannedSample& sample) {
  // Ended rather than counted, so that records sort by key.
  record.append(sample.key).append(1, '\0');
  put(record, static_cast<std::uint32_t>(sample.members.size()));
  for (const PlannedMember& member : sample.members) {
    put_text(record, member.field);
    put(record, member.source);
    put_text(record, member.path);
    put(record, member.size);
    put_container_range(record, member.place);
    put(record, member.modified);
    put_text(record, member.content);
    put<std::uint8_t>(record, member.picture ? 1 : 0);
    if (member.picture) record += as_text(std::as_bytes(std::span(&*member.picture, 1)));
  }
}

void parse_sample(std::string_view record, PlannedSample& sample) {
  sample.key = record.substr(0, record.find('\0'));
  ByteReader reader(record.substr(sample.key.size() + 1));
  sample.members.resize(reader.get<std::uint32_t>());
  for (PlannedMember& member : sample.members) {
    member.field = reader.get_text();
    member.source = reader.get<std::uint32_t>();
    member.path = reader.get_text();
    member.size = reader.get<std::uint64_t>();
    member.place = get_container_range(reader);
    member.modified = reader.get<std::uint64_t>();
    member.content = reader.get_text();
    member.picture.reset();
    if (reader.get<std::uint8_t>() == 0) continue;
    const auto side = [&] { return reader.get<std::uint32_t>(); };
    member.picture = ImageSizes{side(), side(), side(), side()};
  }
}

}  // namespace shard
