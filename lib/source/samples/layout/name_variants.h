// NameVariants: finds files whose names are equal but for one part, such as `1_HR` and `1_LR`.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace shard {

/// One of many groups of files that have the same variants.
struct VariantGroup {
  std::vector<std::string> paths;
  std::vector<std::string> endings;  ///< Each file's own part and its field, as in `HR.png`.
};

/// Looks at a few hundred files, drawn by their folder and number so that groups stay whole.
class NameVariants {
 public:
  void add(std::string_view stem, std::string_view field);
  /// Nothing unless such groups hold most files of their folders.
  [[nodiscard]] std::optional<VariantGroup> find() const;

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
