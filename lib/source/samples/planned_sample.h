#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "formats/index/index.h"
#include "source/files/entry.h"
#include "source/files/sources.h"

namespace shard {

inline constexpr std::string_view label_field = "cls";

/// A member whose bytes lie in a source file, or one that is generated and carries them.
struct PlannedMember {
  std::string field;
  std::uint32_t source = 0;
  std::string path;  ///< Empty for a member that never was a file.
  std::uint64_t size = 0;
  ContainerRange place;
  std::uint64_t modified = 0;
  std::string content;
  std::optional<ImageSizes> picture;  ///< As its shard's index has it.

  [[nodiscard]] bool is_generated() const {
    return place.is_loose() ? path.empty() : place.container == ContainerRange::in_plan;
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
  [[nodiscard]] const PlannedMember* find(std::string_view field) const;
  void add_generated(std::string_view field, std::string content);

  [[nodiscard]] std::uint64_t tar_bytes() const;
  /// The first member that has a path, or else the first.
  [[nodiscard]] const PlannedMember& first_file() const;
  /// Completes `why` into the record of this sample being left out because of `culprit`.
  [[nodiscard]] Skip skipped(const PlannedMember& culprit, Skip why) const;
};

void put_sample(std::string& record, const PlannedSample& sample);
/// Overwrites `sample`, reusing its memory.
void parse_sample(std::string_view record, PlannedSample& sample);

}  // namespace shard
