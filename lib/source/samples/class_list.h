// ClassList: the one list of classes for all splits of a dataset.
#pragma once

#include <shard/sources.h>

#include <map>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

#include "formats/common/text.h"
#include "formats/table/class_names.h"

namespace shard {

/// Labels are known only once all classes have been seen, so until then a sample holds a class id.
class ClassList {
 public:
  /// `given` lists the classes in order. If `is_open`, more classes may follow them.
  explicit ClassList(std::vector<std::string> given, bool is_open = false,
                     ClassOrder /*order*/ = ClassOrder::bytes)
      : given_(std::move(given)), is_open_(is_open), has_samples_(given_.size()) {
    for (std::uint32_t number = 0; number < given_.size(); ++number) {
      const std::string& name = given_[number];
      // The first word counts only if it is an identifier: `tiger` must not match `tiger shark`.
      const std::string word = name.substr(0, name.find_first_of(" \t"));
      has_numeric_name_ = has_numeric_name_ || as_integer(name);
      if (std::ranges::none_of(word, is_ascii_digit) || as_integer(word)) continue;
      if (const auto [entry, is_new] = class_ids_.emplace(word, number); !is_new)
        entry->second.reset();
    }
    for (std::uint32_t number = 0; number < given_.size(); ++number)
      class_ids_[given_[number]] = number;
  }

  explicit ClassList(ClassOrder order) : ClassList({}, false, order) {}
  explicit ClassList(const std::vector<ClassEntry>& entries) : ClassList(names_of(entries)) {}

  [[nodiscard]] bool is_open() const { return is_open_; }
  [[nodiscard]] bool is_given() const { return !given_.empty(); }
  [[nodiscard]] bool has_numeric_name() const { return has_numeric_name_; }

  /// The class id; nothing if the list is given, is not open, and lacks the class. A given line
  /// such as `n01440764 tench` is also found by its first word.
  std::optional<std::uint32_t> find(std::string_view name) {
    if (const auto found = class_ids_.find(name); found != class_ids_.end()) return found->second;
    if (is_given() && !is_open_) return std::nullopt;
    // A manifest stores its class names as valid UTF-8.
    if (const auto found = class_ids_.find(valid_utf8(name)); is_open_ && found != class_ids_.end())
      return found->second;
    has_samples_.push_back(false);
    return class_ids_.emplace(name, static_cast<std::uint32_t>(has_samples_.size() - 1))
        .first->second;
  }
  /// A given class, by its number.
  [[nodiscard]] std::optional<std::uint32_t> at(std::uint64_t number) const {
    return number < given_.size() ? std::optional(static_cast<std::uint32_t>(number))
                                  : std::nullopt;
  }
  void note_sample(std::uint32_t class_id) { has_samples_[class_id] = true; }

  /// Numbers the classes, and returns their names.
  std::vector<std::string> finish() {
    std::vector<std::string> names = given_;
    labels_.resize(has_samples_.size());
    std::iota(labels_.begin(), labels_.end(), 0);
    for (const auto& [name, class_id] : class_ids_) {
      if (!class_id || *class_id < given_.size()) continue;
      labels_[*class_id] = static_cast<std::uint32_t>(names.size());
      names.push_back(name);
    }
    std::vector<bool> is_used(names.size());
    for (std::uint32_t class_id = 0; class_id < names.size(); ++class_id)
      is_used[label(class_id)] = has_samples_[class_id];
    for (std::size_t number = 0; number < names.size(); ++number) {
      if (!is_used[number]) without_samples_.push_back(names[number]);
    }
    return names;
  }
  /// Call these two after finish().
  [[nodiscard]] std::uint32_t label(std::uint32_t class_id) const { return labels_[class_id]; }
  [[nodiscard]] const std::vector<std::string>& without_samples() const { return without_samples_; }

 private:
  static std::vector<std::string> names_of(const std::vector<ClassEntry>& entries) {
    std::vector<std::string> names;
    for (const ClassEntry& entry : entries) names.push_back(entry.name);
    return names;
  }

  std::vector<std::string> given_;
  bool is_open_;
  bool has_numeric_name_ = false;
  std::map<std::string, std::optional<std::uint32_t>, std::less<>> class_ids_;
  std::vector<bool> has_samples_;
  std::vector<std::uint32_t> labels_;
  std::vector<std::string> without_samples_;
};

}  // namespace shard
