// Hugging Face datasets chooses files by their names, and takes its columns from five samples.
#pragma once

#include <set>
#include <span>

#include "base/finding_log.h"
#include "formats/common/text.h"
#include "formats/json/types.h"

namespace shard::compat {

inline constexpr std::size_t schema_samples = 5;

struct MemberView {
  std::string_view field;
  std::uint64_t size = 0;
  std::optional<std::string_view> payload{};
};

inline bool is_json_field(std::string_view field) {
  return extension_of(field) == "json" || extension_of(field) == "jsn";
}

struct Incompatibility {
  const char* code;
  std::string what;
};

/// The columns that the first samples make, with the types within those of JSON.
class InferredSchema {
 public:
  std::vector<Incompatibility> learn(std::span<const MemberView> members, bool judges_fields);

  /// True also if nothing has been learnt.
  [[nodiscard]] bool has_field(std::string_view field) const {
    return fields_.empty() || fields_.contains(field);
  }
  /// What would become of a later sample's JSON, if anything.
  [[nodiscard]] std::optional<Incompatibility> judge(std::string_view field,
                                                     const json::Types& types) const;

 private:
  std::set<std::string, std::less<>> fields_;
  std::map<std::string, json::Types, std::less<>> json_;
};

/// Which of a folder's shards has those samples: the first of the last split.
std::size_t schema_shard(std::span<const std::string> shard_names);

/// Reports shards that loading `folder` would leave out, and `others` files that it would take in.
void check_folder_names(const std::string& folder, std::span<const std::string> shard_names,
                        std::span<const std::string> others, FindingLog& findings);

}  // namespace shard::compat
