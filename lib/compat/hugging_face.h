// Predicts which files and columns Hugging Face datasets will load from a folder of shards.
#pragma once

#include <set>
#include <span>

#include "base/finding_log.h"
#include "formats/common/text.h"
#include "formats/json/inspect.h"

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

/// The columns, and the types within JSON fields, that the first `schema_samples` samples define.
class InferredSchema {
 public:
  std::vector<Incompatibility> add_sample(std::span<const MemberView> members, bool checks_fields);

  /// Always true before the first sample is added.
  [[nodiscard]] bool has_field(std::string_view field) const {
    return fields_.empty() || fields_.contains(field);
  }
  /// How a later sample's JSON would be changed or dropped, if at all.
  [[nodiscard]] std::optional<Incompatibility> check_json(std::string_view field,
                                                          const json::Types& types) const;

 private:
  std::set<std::string, std::less<>> fields_;
  std::map<std::string, json::Types, std::less<>> json_;
};

/// The shard whose samples define the schema: the first shard of the last split.
std::size_t schema_shard(std::span<const std::string> shard_names);

/// Reports the shards that loading `folder` would leave out, and the `others` that it would load.
void check_folder_names(const std::string& folder, std::span<const std::string> shard_names,
                        std::span<const std::string> others, FindingLog& findings);

/// Reports the splits that loading `folder` would merge, as it does `dev` and `val`.
void check_split_names(const std::string& folder, const std::set<std::string>& splits,
                       FindingLog& findings);

}  // namespace shard::compat
