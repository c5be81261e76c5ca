// Counts classes, text kinds and JSON types, and reports outliers, gaps and imbalance.
#include "jobs/audit/labels/label_statistics.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/wording.h"
#include "formats/common/text.h"
#include "formats/table/class_names.h"

namespace shard::audit {
namespace {

constexpr std::size_t max_classes = 200'000;

/// All numbers count as one kind, and null is compatible with every kind.
unsigned kinds_in(unsigned types) {
  constexpr unsigned numbers = json::integer | json::whole | json::fraction;
  return (types & ~(numbers | json::null)) | ((types & numbers) != 0 ? unsigned{json::integer} : 0);
}

std::string describe_kinds(unsigned kinds) {
  std::vector<std::string> words;
  for (const auto& [bit, word] :
       {std::pair(json::boolean, "true or false"), std::pair(json::integer, "a number"),
        std::pair(json::string, "text"), std::pair(json::list, "a list"),
        std::pair(json::object, "an object")}) {
    if ((kinds & bit) != 0) words.emplace_back(word);
  }
  return joined(words, " or ");
}

/// COCO has polygons in one annotation and run lengths in the next.
bool may_vary(std::string_view json_path) {
  return json_path.ends_with(".segmentation") || json_path.ends_with(".segmentation.counts");
}

template <class Key>
std::uint64_t count_of(const std::map<Key, std::uint64_t>& counts, const Key& key) {
  const auto found = counts.find(key);
  return found == counts.end() ? 0 : found->second;
}

std::uint64_t total(const ClassCount& count) {
  std::uint64_t sum = 0;
  for (const auto& [split, samples] : count.by_split) sum += samples;
  return sum;
}

}  // namespace

void LabelStatistics::add(const SampleRecord& record) {
  labelled_ += record.has_labels ? 1 : 0;
  ++texts_[record.text];
  image_captions_ += record.text == TextContent::caption && record.image_bytes > 0 ? 1U : 0U;
  for (const std::string& name : record.classes) {
    const bool has_room = classes_.size() < max_classes || classes_.contains(name);
    if (has_room) ++classes_[name][record.split];
    has_more_classes_ = has_more_classes_ || !has_room;
  }
  for (const auto& [json_path, types] : record.types) {
    if (kinds_in(types) == 0 || may_vary(json_path)) continue;
    const bool has_room = kinds_.size() < json::max_paths || kinds_.contains(json_path);
    if (has_room) ++kinds_[json_path][kinds_in(types)];
    has_more_paths_ = has_more_paths_ || !has_room;
  }
}

void LabelStatistics::annotate(SampleRecord& record) const {
  if (!config_.annotations) return;
  check_types(record);
  const bool are_boxes = count_of(texts_, TextContent::boxes) > image_captions_;

  if (!are_boxes && record.text == TextContent::empty) {
    record.report_fault(findings_,
                        {Severity::error, "empty_caption",
                         "the caption is empty. Add a caption or remove the sample", record.where});
  } else if (are_boxes && record.text == TextContent::caption && record.image_bytes > 0) {
    record.report_fault(findings_, {Severity::error, "bad_box",
                                    "most txt files contain YOLO labels, but this one does not "
                                    "start with a class and four numbers. Fix the label",
                                    record.where});
  }
}

void LabelStatistics::check_types(SampleRecord& record) const {
  for (const auto& [json_path, types] : record.types) {
    const auto counts = kinds_.find(json_path);
    if (counts == kinds_.end()) continue;
    const auto& [usual, count] =
        *std::ranges::max_element(counts->second, {}, [](const auto& kind) { return kind.second; });
    if ((kinds_in(types) & ~usual) == 0) continue;
    record.report_fault(
        findings_,
        {Severity::error, "json_type",
         fmt::format("{} is {} in this sample, but {} in {}. Use the same type in all samples",
                     json_path, describe_kinds(kinds_in(types) & ~usual), describe_kinds(usual),
                     counted(count, "other sample")),
         record.where});
    return;
  }
}

std::vector<ClassCount> LabelStatistics::finish(bool saw_all) {
  std::set<std::string> splits;
  for (const auto& [name, by_split] : classes_) {
    for (const auto& [split, count] : by_split) splits.insert(split);
  }
  const std::vector<std::string>& known = config_.class_names;
  if (!classes_.empty() && known.size() <= max_classes) {
    for (std::size_t number = 0; number < known.size(); ++number) {
      if (!is_unused_class(known[number], number)) classes_.try_emplace(known[number]);
    }
  }
  std::vector<ClassCount> classes;
  classes.reserve(classes_.size());
  for (const auto& [name, by_split] : classes_) classes.push_back({name, by_split});
  std::ranges::stable_sort(classes, std::greater(), total);
  if (!config_.annotations) return classes;

  if (labelled_ == 0) {
    findings_.add(Severity::warning, "no_labels", {},
                  "no labels were checked, because no sample has a cls, txt, json or VOC xml "
                  "field or is in a class folder");
  }
  if (classes.size() == 1 && labelled_ > 1 && config_.class_count != 1U && texts_.size() == 1 &&
      texts_.contains(TextContent::none) && kinds_.empty()) {
    findings_.add(
        Severity::warning, "no_labels", {},
        fmt::format("every labelled sample has the same class, '{}', and there are no other labels",
                    classes[0].name));
  }
  if (has_more_classes_ || has_more_paths_) {
    findings_.add(
        Severity::note, "census_limit", {},
        fmt::format(
            "only the first {} classes were counted, and only the first {} JSON keys were compared",
            with_commas(max_classes), with_commas(json::max_paths)));
  }
  if (saw_all && !has_more_classes_) {
    for (const std::string& split : splits) check_split(split, classes);
    check_numbering();
  }
  return classes;
}

void LabelStatistics::check_split(const std::string& split,
                                  std::span<const ClassCount> classes) const {
  std::vector<std::string> missing;
  std::vector<std::pair<std::uint64_t, std::string_view>> present;
  for (const auto& [name, by_split] : classes) {
    const std::uint64_t count = count_of(by_split, split);
    if (count == 0) missing.push_back(name);
    if (count > 0) present.emplace_back(count, name);
  }
  if (!missing.empty()) {
    findings_.add(Severity::warning, "missing_classes", {},
                  fmt::format("the {} split has no samples for {}: {}", split,
                              counted(missing.size(), "class"), listed(missing, 10)));
  }
  const auto [least, most] = std::ranges::minmax(present);
  const double ratio = static_cast<double>(most.first) / static_cast<double>(least.first);
  if (ratio <= config_.max_imbalance) return;
  findings_.add({Severity::warning,
                 "imbalance",
                 fmt::format("the {} split has {} of class '{}' but only {} of class '{}'. The "
                             "ratio is above --max-imbalance {:g}",
                             split, counted(most.first, "sample"), most.second,
                             with_commas(least.first), least.second, config_.max_imbalance),
                 {},
                 ratio});
}

/// Without a list of classes, a gap in their numbers is the only sign of one that is too high.
void LabelStatistics::check_numbering() const {
  if (!config_.class_names.empty()) return;
  const std::optional<std::uint64_t> count = config_.class_count;
  std::uint64_t highest = 0;
  std::size_t numbers = 0;
  for (const auto& [name, by_split] : classes_) {
    const std::optional<std::uint64_t> number = parse_unsigned(name);
    numbers += number ? 1U : 0U;
    highest = std::max(highest, number.value_or(0));
  }
  if (count && numbers == 0 && !classes_.empty()) {
    findings_.add(Severity::note, "unused_option", {},
                  "--classes N has no effect, because the labels are class names, not numbers");
  }
  if (numbers == 0 || numbers < classes_.size()) return;
  if (!count) {
    findings_.add(Severity::note, "unknown_range", {},
                  fmt::format("the labels use {}, and the highest class number is {}. Pass "
                              "--classes N to check that every number is in range",
                              counted(classes_.size(), "class"), highest));
  } else if (classes_.size() < *count) {
    findings_.add(Severity::warning, "missing_classes", {},
                  fmt::format("the samples of all splits together cover only {} of {}",
                              with_commas(classes_.size()), counted(*count, "class")));
  }
}

}  // namespace shard::audit
