#pragma once

#include <shard/pack.h>

#include "common/command_line.h"

namespace shard::cli {

/// The arguments that `pack` and `plan` share.
class PackFlags {
 public:
  /// `command` must outlive it.
  explicit PackFlags(Command& command);

  /// After parsing. Throws Error.
  [[nodiscard]] PackOptions options() const;

 private:
  void add_file_options();
  void add_sample_options();
  void add_table_options();
  void add_image_options();
  void add_shard_options();

  Command& command_;
  std::vector<std::string> sources_;
  std::optional<ImageMode> image_mode_;
  bool no_orient_ = false;
  PackOptions options_;
};

}  // namespace shard::cli
