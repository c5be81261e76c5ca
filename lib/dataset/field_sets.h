// FieldSets: counts samples by the set of fields that they have, to warn when the sets differ.
#pragma once

#include <shard/finding.h>

#include <map>
#include <set>

#include "base/record.h"

namespace shard {

/// Loaders expect one set: Hugging Face silently drops a field that is not in the first five
/// samples.
class FieldSets {
 public:
  /// `fields` may be in any order.
  void add(std::span<const std::string_view> fields, std::string_view key);
  void merge(const FieldSets& other);

  /// Every field that occurs, sorted.
  [[nodiscard]] std::vector<std::string> all() const { return {all_.begin(), all_.end()}; }
  /// A `mixed_fields` warning that ends in `remedy`, unless all samples are alike.
  [[nodiscard]] std::optional<Finding> warning(std::string_view remedy) const;

 private:
  template <class>
  friend struct RecordMembers;

  struct SetCount {
    std::uint64_t samples = 0;
    std::string first_key;
  };

  void count(const std::string& set, std::uint64_t samples, std::string_view key);

  std::map<std::string, SetCount> sets_;
  std::set<std::string, std::less<>> all_;
  /// Of the latest sample, since the next one nearly always has the same fields.
  std::vector<std::string> last_fields_;
  std::string last_set_;
};

template <>
struct RecordMembers<FieldSets::SetCount> {
  static auto of(auto& set_count) { return std::tie(set_count.samples, set_count.first_key); }
};

template <>
struct RecordMembers<FieldSets> {
  static auto of(auto& sets) { return std::tie(sets.sets_, sets.all_); }
};

}  // namespace shard
