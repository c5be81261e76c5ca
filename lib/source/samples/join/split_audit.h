// SplitAudit: warns if the rows of tables show splits that the dataset does not keep apart.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/finding_log.h"
#include "source/samples/join/joined_row.h"

namespace shard {

class SplitAudit {
 public:
  /// Notes that the row's sample goes to the split of that number.
  /// If a list selected the sample, the name of the row's table says nothing.
  void add(std::uint8_t split, const JoinedRow& row, bool is_selected);
  /// `split_names` is by number.
  void report(const std::vector<std::string>& split_names, FindingLog& findings) const;

 private:
  /// For a few of the splits that rows show, the first table that shows it.
  using ShownSplits = std::map<std::string, const RowOrigin*, std::less<>>;
  struct SplitEvidence {
    ShownSplits by_column;
    ShownSplits by_table_name;
  };

  std::map<std::uint8_t, SplitEvidence> splits_;
};

}  // namespace shard
