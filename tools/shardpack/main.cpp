// shardpack: registers its subcommands, in the order of --help, and runs the one that was named.
#include <algorithm>
#include <array>

#include "shardpack/commands.h"

namespace {

using namespace shard::cli;

struct Subcommand {
  std::string_view name;
  void (*add)(Tool&);
};

constexpr auto subcommands = std::to_array<Subcommand>({{"pack", add_pack_command},
                                                        {"plan", add_plan_command},
                                                        {"run", add_run_command},
                                                        {"finish", add_finish_command},
                                                        {"convert", add_convert_command},
                                                        {"repair", add_repair_command},
                                                        {"unpack", add_unpack_command},
                                                        {"index", add_index_command},
                                                        {"add", add_add_command},
                                                        {"attach", add_attach_command},
                                                        {"remove", add_remove_command},
                                                        {"export", add_export_command},
                                                        {"info", add_inspect_commands}});

}  // namespace

int main(int argc, char** argv) {
  Tool tool("shardpack",
            "Packs files into sharded datasets for training, and converts, edits and inspects such "
            "datasets. A shard is a large file that contains many samples. Run 'shardpack "
            "SUBCOMMAND --help' to see the options of a subcommand.\n");
  tool.root().examples(
      "  # Pack a folder that has one subfolder per class\n"
      "  shardpack pack photos/ -o ds --labels dirs\n"
      "  # Show what the dataset contains\n"
      "  shardpack info ds\n"
      "  # Write a copy of the dataset in MDS format\n"
      "  shardpack convert ds -o ds-mds --to mds");
  // Declaring the options of all subcommands takes over a millisecond.
  const auto named = std::ranges::find(subcommands, argc > 1 ? argv[1] : "", &Subcommand::name);
  for (const Subcommand& subcommand : subcommands) {
    if (named == subcommands.end() || &subcommand == &*named) subcommand.add(tool);
  }
  return tool.run(argc, argv, [&] {
    tool.run_action();
    return exit_done;
  });
}
