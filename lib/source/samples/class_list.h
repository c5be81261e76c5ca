// ClassList: the one list of classes for all splits of a dataset.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace shard {

/// Labels are known only once all classes have been seen, so until then a sample holds a class id.
class ClassList {
 public:
  /// `given` lists the classes in order. If `is_open`, more classes may follow them.
  explicit ClassList(std::vector<std::string> given, bool is_open = false);

  [[nodiscard]] bool is_open() const { return is_open_; }
  [[nodiscard]] bool is_given() const { return !given_.empty(); }
  [[nodiscard]] bool has_numeric_name() const { return has_numeric_name_; }

  /// The class id; nothing if the list is given, is not open, and lacks the class. A given line
  /// such as `n01440764 tench` is also found by its first word.
  std::optional<std::uint32_t> find(std::string_view name);
  /// A given class, by its number.
  [[nodiscard]] std::optional<std::uint32_t> at(std::uint64_t number) const;
  void note_sample(std::uint32_t class_id) { has_samples_[class_id] = true; }

  /// Numbers the classes, and returns their names.
  std::vector<std::string> finish();
  /// Call these two after finish().
  [[nodiscard]] std::uint32_t label(std::uint32_t class_id) const { return labels_[class_id]; }
  [[nodiscard]] const std::vector<std::string>& without_samples() const { return without_samples_; }

 private:
  std::vector<std::string> given_;
  bool is_open_;
  bool has_numeric_name_ = false;
  std::map<std::string, std::optional<std::uint32_t>, std::less<>> class_ids_;
  std::vector<bool> has_samples_;
  std::vector<std::uint32_t> labels_;
  std::vector<std::string> without_samples_;
};

}  // namespace shard
