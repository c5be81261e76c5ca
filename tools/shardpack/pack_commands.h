#pragma once

#include "common/tool.h"
#include "shardpack/pack_flags.h"

namespace shard::cli {

/// `pack`, and its steps for many nodes: `plan`, `run` and `finish`.
class PackCommands {
 public:
  explicit PackCommands(Tool& tool);

  [[nodiscard]] bool chosen() const {
    return pack_.chosen() || plan_.chosen() || run_.chosen() || finish_.chosen();
  }
  int run();

 private:
  void pack();
  void plan();
  void run_part();
  void finish();

  Tool& tool_;
  Command pack_;
  Command plan_;
  Command run_;
  Command finish_;
  PackFlags pack_flags_;
  PackFlags plan_flags_;
  std::optional<std::uint32_t> parts_;
  std::string output_;
  std::optional<PartOptions> part_;
};

}  // namespace shard::cli
