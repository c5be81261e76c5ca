#include "shardpack/convert_commands.h"
#include "shardpack/edit_commands.h"
#include "shardpack/inspect_commands.h"
#include "shardpack/pack_commands.h"

int main(int argc, char** argv) {
  using namespace shard::cli;
  Tool tool("shardpack",
            "Packs loose files into shards, and converts, edits and looks into datasets.");
  tool.root().examples(
      "  shardpack pack photos/ -o ds --labels dirs\n"
      "  shardpack convert ds -o ds-mds --to mds\n"
      "  shardpack info ds");
  PackCommands pack(tool);
  ConvertCommands convert(tool);
  EditCommands edit(tool);
  InspectCommands inspect(tool);
  return tool.run(argc, argv, [&] {
    if (pack.chosen()) return pack.run();
    if (convert.chosen()) return convert.run();
    return edit.chosen() ? edit.run() : inspect.run();
  });
}
