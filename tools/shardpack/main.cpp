#include "shardpack/inspect_commands.h"
#include "shardpack/pack_commands.h"

int main(int argc, char** argv) {
  using namespace shard::cli;
  Tool tool("shardpack", "Packs loose files into WebDataset shards, and looks into the result.");
  tool.root().examples(
      "  shardpack pack photos/ -o ds --labels dirs\n"
      "  shardpack info ds");
  PackCommands pack(tool);
  InspectCommands inspect(tool);
  return tool.run(argc, argv, [&] { return pack.chosen() ? pack.run() : inspect.run(); });
}
