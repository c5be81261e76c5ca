// ClassList: the one list of classes for all splits of a dataset.
#pragma once

#include <shard/sources.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/table/class_names.h"

namespace shard {

/// Labels are known only once all classes have been seen, so until then a sample holds a class id.
class ClassList {
 public:
  /// Any name is a class, and `order` numbers them.
  explicit ClassList(ClassOrder order) : order_(order) {}
  /// Only these are classes. If `is_partial`, the samples are not all that the dataset has.
  explicit ClassList(std::vector<ClassEntry> given, bool is_partial = false);
  /// `known` lists the classes by number. If `is_open`, more may follow them, in `order`.
  explicit ClassList(const std::vector<std::string>& known, bool is_open = false,
                     ClassOrder order = ClassOrder::bytes);

  [[nodiscard]] bool is_open() const { return is_open_; }
  [[nodiscard]] bool is_given() const { return !given_.empty(); }
  /// Whether a label that is a number is to be looked up as a name.
  [[nodiscard]] bool has_numeric_name() const { return has_numeric_name_; }

  /// The class id; nothing if the list is given, is not open, and lacks the class. A given class is
  /// also found by its id, by its code, by its whole line, and by a first word such as `n01440764`.
  std::optional<std::uint32_t> find(std::string_view name);
  /// A given class, by its number.
  [[nodiscard]] std::optional<std::uint32_t> at(std::uint64_t number);
  [[nodiscard]] bool was_found_by_number() const { return was_found_by_number_; }
  void note_sample(std::uint32_t class_id) { has_samples_[class_id] = true; }

  // The next four are about the given classes, of which there must be one.
  [[nodiscard]] std::uint64_t count() const { return given_.size(); }
  [[nodiscard]] std::uint64_t first_number() const;
  [[nodiscard]] std::uint64_t last_number() const;
  /// Numbers them by their position, from 0, and names each by its whole line.
  void ignore_ids();

  /// Numbers the classes, and returns their names.
  std::vector<std::string> finish();
  /// Call these two after finish().
  [[nodiscard]] std::uint32_t label(std::uint32_t class_id) const { return labels_[class_id]; }
  /// Empty if the list is partial, or was given and no sample took a class from it: it then names
  /// stored numbers.
  [[nodiscard]] const std::vector<std::string>& without_samples() const { return without_samples_; }

 private:
  void add_first_word(std::string_view text, std::uint32_t class_id);

  ClassOrder order_ = ClassOrder::bytes;
  std::vector<ClassEntry> given_;  ///< By class id.
  bool is_open_ = false;
  bool is_partial_ = false;
  bool was_found_by_number_ = false;
  bool has_numeric_name_ = false;
  bool names_are_lines_ = false;  ///< A sample's class was a whole line, such as `1 star`.
  std::map<std::string, std::optional<std::uint32_t>, std::less<>> class_ids_;
  std::map<std::uint64_t, std::uint32_t> by_listed_id_;  ///< Empty if the list has no ids.
  std::vector<bool> has_samples_;
  std::vector<std::uint32_t> labels_;
  std::vector<std::string> without_samples_;
};

}  // namespace shard
