#pragma once

#include <shard/dataset.h>

#include "common/tool.h"

namespace shard::cli {

/// `info`, `ls` and `get`.
class InspectCommands {
 public:
  explicit InspectCommands(Tool& tool);

  /// Runs the one that was chosen.
  int run();

 private:
  void info(const Dataset& dataset) const;
  void list(const Dataset& dataset) const;
  void get(const Dataset& dataset) const;

  Tool& tool_;
  Command info_;
  Command list_;
  Command get_;
  std::string folder_;
  std::string key_;
  std::string field_;
  bool long_listing_ = false;
};

}  // namespace shard::cli
