// SampleInput: one sample as the audit receives it, from a shard or from loose files.
#pragma once

#include <shard/finding.h>

#include <memory>
#include <string_view>
#include <vector>

#include "media/issue.h"

namespace shard::audit {

struct MemberInput {
  std::string field;
  Location where;
  std::uint64_t size = 0;
  std::uint64_t offset = 0;                 ///< In the shard's uncompressed bytes.
  std::optional<std::string_view> content;  ///< Present if wanted and readable.
  std::optional<Finding> fault;             ///< Why it could not be read.
  /// For audio and video: the result if it was validated in pieces, and what the index records.
  std::shared_ptr<const MediaResult> streamed;
  std::optional<MediaInfo> recorded;
};

struct SampleInput {
  std::string name;                  ///< As `shardpack remove` takes it: a key, or a source path.
  std::vector<std::string> aliases;  ///< The source paths or the key, for matching verdicts.
  std::string split;
  std::string folder_class;  ///< For loose files.
  std::uint32_t shard = 0;
  bool is_other = false;  ///< From --against: only used for comparison.
  std::vector<MemberInput> members;
};

}  // namespace shard::audit
