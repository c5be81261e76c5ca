// PackFlags: the options shared by the subcommands that write shards. They fill in PackOptions.
#pragma once

#include <shard/pack.h>

#include "common/command_line.h"

namespace shard::cli {

/// Refuses an empty value.
std::string parse_nonempty(const std::string& text);
/// For an option that takes a list with commas, and may be repeated.
Command::Take append_list_to(std::vector<std::string>& values);

/// Declares --where. `purpose` starts its help text.
void add_where_option(Command& command, std::string& where, const std::string& purpose);

class PackFlags {
 public:
  enum class Use : std::uint8_t { pack, convert, add, attach };

  /// Declares the options, which stay bound to this object.
  explicit PackFlags(Command command, Use use = Use::pack);

  /// Call it after parsing. Throws Error.
  [[nodiscard]] PackOptions options() const;

 private:
  void add_output_options();
  void add_target_options();
  void add_attach_options();
  void add_pairing_options();
  void add_field_options();
  void add_file_options();
  void add_class_and_split_options();
  void add_skip_options();
  void add_table_options();
  void add_table_syntax_options();
  void add_image_options();
  void add_image_mode_options();
  void add_media_options();
  void add_shard_options();

  [[nodiscard]] bool is_edit() const { return use_ == Use::add || use_ == Use::attach; }

  Command command_;
  Use use_;
  std::string dataset_;
  std::vector<std::string> sources_;
  bool no_orient_ = false;
  PackOptions options_;
};

}  // namespace shard::cli
