// shardpack: registers its subcommands, in the order of --help, and runs the one that was named.
#include "shardpack/commands.h"

int main(int argc, char** argv) {
  using namespace shard::cli;
  Tool tool("shardpack",
            "Packs loose files into shards, and converts, edits and looks into datasets.");
  tool.root().examples(
      "  shardpack pack photos/ -o ds --labels dirs\n"
      "  shardpack convert ds -o ds-mds --to mds\n"
      "  shardpack info ds");
  for (const auto add :
       {add_pack_command, add_plan_command, add_run_command, add_finish_command,
        add_convert_command, add_repair_command, add_unpack_command, add_index_command,
        add_add_command, add_remove_command, add_inspect_commands}) {
    add(tool);
  }
  return tool.run(argc, argv, [&] {
    tool.run_action();
    return exit_done;
  });
}
