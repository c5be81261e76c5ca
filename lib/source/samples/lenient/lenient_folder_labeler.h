// LenientFolderLabeler: derives a loose file's split and class from its folders, for check.
#pragma once

#include <map>

#include "source/files/entry.h"
#include "source/files/sources.h"

namespace shard {

/// Such as `images`, `labels` or `JPEGImages`: a folder that names a type of file, not a class.
bool is_file_type_folder(std::string_view name);

struct FolderLabels {
  std::optional<std::string> split;
  std::string class_name;
};

/// `train` is a split beside `val`, and a class beside `bus` and `car`.
class LenientFolderLabeler {
 public:
  /// `sources` must outlive this object.
  explicit LenientFolderLabeler(const Sources& sources) : sources_(&sources) {}

  void add_folder(const Entry& folder);
  /// Call after the last add_folder(). Thread-safe.
  [[nodiscard]] FolderLabels labels_of(const Entry& file) const;

 private:
  struct Siblings {
    std::uint64_t all = 0;
    std::uint64_t splits = 0;
  };

  [[nodiscard]] bool is_split(std::uint32_t source, const Path& parent,
                              std::string_view name) const;

  const Sources* sources_;
  std::map<std::pair<std::uint32_t, std::string>, Siblings> by_parent_;
};

}  // namespace shard
