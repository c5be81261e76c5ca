#pragma once

#include <shard/convert.h>

#include "common/tool.h"
#include "shardpack/pack_flags.h"

namespace shard::cli {

/// `convert`, `repair` and `unpack`, which read shards and write elsewhere.
class ConvertCommands {
 public:
  explicit ConvertCommands(Tool& tool);

  [[nodiscard]] bool chosen() const {
    return convert_.chosen() || repair_.chosen() || unpack_.chosen();
  }
  int run();

 private:
  void add_field_options();
  void convert();
  void repair();
  void unpack();

  Tool& tool_;
  Command convert_;
  Command repair_;
  Command unpack_;
  PackFlags convert_flags_;
  ConvertOptions conversion_;
  RepairOptions repairing_;
  UnpackOptions unpacking_;
};

}  // namespace shard::cli
