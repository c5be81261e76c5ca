#pragma once

#include <shard/finding.h>

#include <string_view>
#include <vector>

namespace shard::audit {

struct MemberInput {
  std::string field;
  Location where;
  std::uint64_t size = 0;
  std::uint64_t offset = 0;                 ///< In its shard's plain bytes.
  std::optional<std::string_view> content;  ///< If it is wanted, and has no fault.
  std::optional<Finding> fault;             ///< Why it could not be read.
};

/// A sample, whether it lies in a shard or in loose files.
struct SampleInput {
  std::string name;                  ///< As `shardpack remove` takes it: a key, or a source path.
  std::vector<std::string> aliases;  ///< The other of the two, if there are verdicts to match.
  std::string split;
  std::string folder_class;  ///< For loose files.
  std::uint32_t shard = 0;
  bool is_other = false;  ///< It is only there to be compared with.
  std::vector<MemberInput> members;
};

}  // namespace shard::audit
