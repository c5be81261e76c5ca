#pragma once

#include <shard/pack.h>

#include <map>
#include <optional>

#include "core/finding_log.h"
#include "formats/manifest/skipped.h"

namespace shard {

/// Tells splits and classes from the first folders of a path.
class FolderRoles {
 public:
  static constexpr std::size_t max_splits = 255;

  struct Placement {
    std::uint8_t split = 0;           ///< A position in splits().
    std::uint32_t class_ticket = 0;   ///< To be exchanged by label(), once all classes are known.
    std::optional<Skip> misplaced{};  ///< Set if the path lacks a folder that the options need.
  };

  explicit FolderRoles(const PackOptions& options);

  /// A class counts even if it is empty, so that splits packed apart number their classes alike.
  void add_folder(std::string_view path);
  /// Throws Error for a folder that cannot name a split.
  Placement place(std::string_view stem);

  /// Numbers the classes and returns their names. Throws Error if they look like splits.
  std::vector<std::string> finish_classes(FindingLog& findings);
  [[nodiscard]] std::uint32_t label(std::uint32_t ticket) const { return labels_[ticket]; }

  [[nodiscard]] const std::vector<std::string>& splits() const { return splits_; }

 private:
  struct Class {
    std::uint32_t ticket = 0;
    bool has_files = false;
  };

  std::uint8_t split_number(std::string_view name);
  Class& find_class(std::string_view name);

  const PackOptions& options_;
  std::vector<std::string> splits_;
  std::map<std::string, Class, std::less<>> classes_;
  std::vector<std::uint32_t> labels_;
};

}  // namespace shard
