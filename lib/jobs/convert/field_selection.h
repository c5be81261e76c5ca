#pragma once

#include <shard/convert.h>

#include <set>

#include "source/samples/planned_sample.h"

namespace shard {

/// Keeps, drops and renames fields.
class FieldChoice {
 public:
  /// Throws Error for a name that no field can have.
  explicit FieldChoice(const ConvertOptions& options);

  /// Returns why the sample is to be left out, if so. Throws Error if two fields would have one
  /// name.
  std::optional<Skip> apply(PlannedSample& sample);
  /// Throws Error if the options name a field that no sample had.
  void require_all_met() const;
  /// Whether the field `cls` is still what it was.
  [[nodiscard]] bool keeps_labels() const;

 private:
  [[nodiscard]] bool is_kept(const std::string& field) const;

  std::set<std::string> kept_;
  std::set<std::string> dropped_;
  std::map<std::string, std::string> renamed_;
  std::vector<std::string> required_;
  std::set<std::string> met_;
};

}  // namespace shard
