// SourceContext: what the stages that turn files into samples share. It holds no options.
#pragma once

#include "source/files/containers.h"
#include "source/files/text_file.h"
#include "source/samples/planned_sample.h"
#include "source/samples/skip_log.h"

namespace shard {

struct SourceContext {
  Job& job;
  const Sources& sources;
  Containers& containers;
  Path scratch;
  SkipLog& skips;
  FindingLog& findings;
  std::uint64_t max_expansion = ArchiveOptions().max_expansion;

  [[nodiscard]] Location locate(const PlannedMember& member) const {
    return shard::locate(sources, member);
  }
  [[nodiscard]] TextContext text(const std::string& encoding) const {
    return {job, scratch, findings, encoding, max_expansion};
  }
};

/// If `file` is inside a source, returns that source's number, and the file's path within it.
inline std::optional<std::pair<std::uint32_t, std::string>> find_in_sources(const Sources& sources,
                                                                            const Path& file) {
  const Path real = real_path(folder_of(file)) / file.filename();
  for (std::uint32_t number = 0; number < sources.size(); ++number) {
    if (sources[number].archive) continue;
    const Path root = real_path(sources[number].root());
    if (contains(root, real)) return std::pair(number, real.lexically_relative(root).native());
  }
  return std::nullopt;
}

}  // namespace shard
