// Merges the class lists of several inputs, and renumbers labels to match.
#include "jobs/convert/merged_classes.h"

#include <algorithm>
#include <utility>

#include "formats/common/text.h"
#include "parquet/component.h"

namespace shard {
namespace {

std::vector<std::string> classes_in_parquet(const ShardFile& shard) try {
  if (!shard.type.is_parquet()) return {};
  return parquet::component(shard.name())
      .open(shard.open()->require_local("Parquet").descriptor())
      ->classes();
} catch (const FormatError&) {
  return {};  // listing the shard will report the damage
}

}  // namespace

MergedClasses::MergedClasses(const ShardSet& set, FindingLog& findings) {
  std::map<std::vector<std::string>, std::size_t> lists;
  const Manifest* previous = nullptr;
  for (const ShardFile& shard : set.shards) {
    if (shard.manifest && shard.manifest.get() == std::exchange(previous, shard.manifest.get())) {
      list_of_.push_back(list_of_.back());
      continue;
    }
    previous = shard.manifest.get();
    const auto [list, is_new] = lists.emplace(
        shard.manifest ? shard.manifest->classes : classes_in_parquet(shard), lists.size());
    list_of_.push_back(list->second);
    if (!is_new) continue;
    numbers_.push_back(merge(list->first));
    if (numbers_.back().empty()) continue;
    if (shard.manifest && !is_one_of(label_field, shard.manifest->fields)) {
      throw Error(ErrorKind::data, {.path = folder_of(shard.name())},
                  "it numbers its classes otherwise than the inputs before it, and only a field "
                  "cls can be renumbered, not YOLO's text; give all inputs one list of classes");
    }
    findings.add(Severity::warning, "renumbered_labels", {.path = folder_of(shard.name())},
                 "it numbers its classes otherwise than the inputs before it, so its labels were "
                 "changed to fit one list");
  }
  if (lists.size() > 1 && lists.begin()->first.empty()) {
    findings.add(Severity::warning, "unnamed_labels", {},
                 "only some inputs name their classes, so the others' labels were kept as they "
                 "are; make sure that they mean the same");
  }
}

std::vector<std::uint32_t> MergedClasses::merge(const std::vector<std::string>& classes) {
  // ImageNet has two classes named crane, so lists that begin alike are taken by position.
  const auto [own, known] = std::ranges::mismatch(classes, names_);
  const bool agrees = own == classes.end() || known == names_.end();
  std::vector<std::uint32_t> numbers;
  for (auto name = agrees ? own : classes.begin(); name != classes.end(); ++name) {
    const auto [entry, is_new] = by_name_.emplace(*name, names_.size());
    if (is_new || agrees) names_.push_back(*name);
    if (!agrees) numbers.push_back(entry->second);
  }
  return numbers;
}

void MergedClasses::renumber(const ShardFile& file, std::size_t shard,
                             PlannedSample& sample) const {
  const std::vector<std::uint32_t>& numbers = numbers_[list_of_[shard]];
  const auto label = std::ranges::find(sample.members, label_field, &PlannedMember::field);
  if (numbers.empty() || label == sample.members.end() || label->content == "-1") return;
  const std::string_view digits =
      std::string_view(label->content).substr(0, label->content.find_last_not_of(" \t\r\n") + 1);
  const std::uint64_t number = parse_unsigned(digits).value_or(numbers.size());
  if (number >= numbers.size()) {
    throw Error(ErrorKind::data, file.at({}, sample.key),
                "its label is no number in its own list of classes, so it cannot be fitted to the "
                "merged list; convert the inputs apart");
  }
  label->content = std::to_string(numbers[number]);
  label->size = label->content.size();
}

}  // namespace shard
