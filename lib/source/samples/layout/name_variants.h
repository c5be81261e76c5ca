// NameVariants: finds files that share an identifier and differ in a role, such as `1_HR.png` and
// `1_LR.png`, or `rgb/2_10_RGB.tif` and `gt/2_10_label.tif`.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace shard {

/// One of many groups of files whose paths differ in the same way.
struct VariantGroup {
  std::vector<std::string> paths;
  std::vector<std::string> endings;  ///< Each file's own words and its field, as in `HR.png`.
  bool spans_folders = false;
};

/// Looks at a few hundred files, drawn by the numbers in their names so that groups stay whole.
/// It needs no list of role words: a role is any difference between two paths that recurs.
class NameVariants {
 public:
  void add(std::string_view stem, std::string_view field);
  /// Nothing unless such groups hold most files of their folders.
  [[nodiscard]] std::optional<VariantGroup> find() const;
  /// Whether `holds` accepts the name, without its folder, of any file that find() looks at.
  [[nodiscard]] bool has_name(bool (*holds)(std::string_view)) const;

 private:
  struct DrawnFile {
    std::string stem;
    std::string field;
  };

  std::map<std::uint64_t, std::vector<DrawnFile>> drawn_;
  std::size_t count_ = 0;
  std::uint64_t last_key_ = UINT64_MAX;  ///< It falls as more files come.
};

}  // namespace shard
