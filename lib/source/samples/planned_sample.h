// PlannedSample: a sample's key and where its members' bytes are, before any have been read.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/index/index.h"
#include "formats/tar/header.h"
#include "source/files/entry.h"
#include "source/files/sources.h"

namespace shard {

inline constexpr std::string_view label_field = "cls";

/// A member's bytes are in a source file, or in `content` if the member is generated.
struct PlannedMember {
  std::string field;
  std::uint32_t source = 0;
  std::string path;  ///< Empty for a member that never was a file.
  std::uint64_t size = 0;
  ContainerRange range;
  std::uint64_t modified = 0;
  std::string content;
  std::optional<IndexedImage> image;  ///< From the index of the shard that it came from.
  std::optional<MediaInfo> media;     ///< Likewise.

  [[nodiscard]] bool is_generated() const {
    return range.is_loose() ? path.empty() : range.container == ContainerRange::in_plan;
  }
};

/// A member's source file, as the user would type it.
inline Location locate(const Sources& sources, const PlannedMember& member) {
  return {.path = sources[member.source].locate(member.path)};
}

struct PlannedSample {
  std::string key;
  std::vector<PlannedMember> members;  ///< Sorted by field.

  /// Null if there is no such field.
  [[nodiscard]] const PlannedMember* find(std::string_view field) const {
    const auto found = std::ranges::find(members, field, &PlannedMember::field);
    return found == members.end() ? nullptr : &*found;
  }
  void add_generated(std::string_view field, std::string content) {
    members.insert(
        std::ranges::lower_bound(members, field, std::less<>(), &PlannedMember::field),
        {.field = std::string(field), .size = content.size(), .content = std::move(content)});
  }

  [[nodiscard]] std::uint64_t tar_bytes() const {
    std::uint64_t bytes = 0;
    for (const PlannedMember& member : members)
      bytes += tar::member_bytes(member.size, key.size() + 1 + member.field.size());
    return bytes;
  }
  /// The first member that has a path, or else the first.
  [[nodiscard]] const PlannedMember& first_file() const {
    const auto found =
        std::ranges::find_if(members, [](const auto& member) { return !member.path.empty(); });
    return found != members.end() ? *found : members.front();
  }
  /// Adds this sample's key and files to `why`. `culprit` is by default the first file.
  [[nodiscard]] Skip skipped(const PlannedMember& culprit, Skip why) const {
    why.path = culprit.path.empty() ? key : culprit.path;
    why.key = key;
    for (const PlannedMember& member : members) {
      if (!member.path.empty()) why.files.push_back(member.path);
    }
    return why;
  }
  [[nodiscard]] Skip skipped(Skip why) const { return skipped(first_file(), std::move(why)); }
};

SHARD_RECORD(IndexedImage, original_width, original_height, width, height, seek_points);
SHARD_RECORD(PlannedMember, field, source, path, size, range, modified, content, image, media);
SHARD_RECORD(PlannedSample, key, members);

/// A sample on its way from grouping to the plan, with its split and class.
struct Candidate {
  std::string stem;
  PlannedSample sample;
  std::uint8_t split = 0;
  std::optional<std::uint32_t> class_id;
  /// Already listed as skipped. Kept so that the join does not report its row as unmatched.
  bool is_dropped = false;
};
SHARD_RECORD(Candidate, stem, sample, split, class_id, is_dropped);

using CandidateSink = std::function<void(Candidate&)>;

}  // namespace shard
