#pragma once

#include <shard/edit.h>

#include "common/tool.h"
#include "shardpack/pack_flags.h"

namespace shard::cli {

/// `index`, `add` and `remove`, which change a dataset in place.
class EditCommands {
 public:
  explicit EditCommands(Tool& tool);

  [[nodiscard]] bool chosen() const { return index_.chosen() || add_.chosen() || remove_.chosen(); }
  int run();

 private:
  void index();
  void add();
  void remove();

  Tool& tool_;
  Command index_;
  Command add_;
  Command remove_;
  PackFlags add_flags_;
  AdoptOptions adoption_;
  RemoveOptions removal_;
  std::string dataset_;
};

}  // namespace shard::cli
