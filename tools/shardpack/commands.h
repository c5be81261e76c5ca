// shardpack's subcommands. Each function declares their options and their action with a Tool.
// The options are parsed after it returns, so the action owns the variables that they are bound to.
#pragma once

#include "common/tool.h"

namespace shard::cli {

void add_pack_command(Tool& tool);
void add_plan_command(Tool& tool);
void add_run_command(Tool& tool);
void add_finish_command(Tool& tool);
void add_convert_command(Tool& tool);
void add_repair_command(Tool& tool);
void add_unpack_command(Tool& tool);
void add_index_command(Tool& tool);
void add_add_command(Tool& tool);
void add_attach_command(Tool& tool);
void add_remove_command(Tool& tool);
void add_export_command(Tool& tool);
/// `info`, `ls`, `get` and `show`.
void add_inspect_commands(Tool& tool);

}  // namespace shard::cli
