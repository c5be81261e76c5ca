#pragma once

#include <shard/pack.h>

#include "common/tool.h"

namespace shard::cli {

class PackCommand {
 public:
  explicit PackCommand(Tool& tool);

  [[nodiscard]] bool chosen() const { return command_.chosen(); }
  int run();

 private:
  void add_file_options();
  void add_sample_options();
  void add_table_options();
  void add_image_options();
  void add_shard_options();
  [[nodiscard]] PackResult pack_or_explain();
  void print_as_json(const PackResult& result) const;
  void print_skipped(const PackResult& result) const;
  void print_image_advice(const ImageCounts& images) const;
  void print_summary(const PackResult& result) const;

  Tool& tool_;
  Command command_;
  std::vector<std::string> sources_;
  std::optional<ImageMode> image_mode_;
  bool no_orient_ = false;
  PackOptions options_;
};

}  // namespace shard::cli
