// Counts the drawn ids that occur in more than one source.
#include "source/samples/layout/source_overlap.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "formats/common/text.h"
#include "source/files/file_names.h"

namespace shard {

void SourceOverlap::add(std::string_view stem, const GroupedFile& file) {
  constexpr std::size_t max_drawn_ids = 64;
  if (sources_.size() < 2) return;
  const std::string_view name = base_name(stem);
  const std::string_view id = name.substr(0, name.find_first_of("_-. "));
  if (std::ranges::none_of(id, is_ascii_digit)) return;
  const std::uint64_t key = hash64(stem.substr(0, stem.size() - name.size() + id.size()));
  if (drawn_.size() == max_drawn_ids && key > drawn_.rbegin()->first) return;
  std::vector<GroupedFile>& files = drawn_[key];
  if (files.empty() || (files.size() == 1 && files[0].source != file.source)) files.push_back(file);
  if (drawn_.size() > max_drawn_ids) drawn_.erase(std::prev(drawn_.end()));
}

void SourceOverlap::warn(FindingLog& findings) const {
  constexpr std::size_t min_shared_ids = 3;
  const auto is_shared = [](const auto& id) { return id.second.size() > 1; };
  const auto shared = static_cast<std::size_t>(std::ranges::count_if(drawn_, is_shared));
  if (shared < min_shared_ids || 2 * shared <= drawn_.size()) return;
  const std::vector<GroupedFile>& files = std::ranges::find_if(drawn_, is_shared)->second;
  const auto path_of = [&](const GroupedFile& file) {
    return sources_[file.source].locate(file.path).native();
  };
  findings.add(
      Severity::warning, "unpaired_files", {},
      fmt::format("file names in different sources begin with the same IDs, such as {} and {}, but "
                  "only files with the same base name are paired. If they belong together, rename "
                  "them, or pass --suffix for their endings. If they are separate samples, pass "
                  "--require {}",
                  path_of(files[0]), path_of(files[1]), files[0].field));
}

}  // namespace shard
