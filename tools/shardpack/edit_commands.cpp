// shardpack index, add and remove: the subcommands that change a dataset in place.
#include <shard/edit.h>

#include "base/message.h"
#include "base/wording.h"
#include "shardpack/commands.h"
#include "shardpack/pack_flags.h"
#include "shardpack/pack_report.h"
#include "shardpack/summary.h"

namespace shard::cli {
namespace {

void print_as_json(const RemoveResult& receipt, bool is_dry_run) {
  Json keys = dataset_keys(receipt.dataset);
  keys.update({{"removed", receipt.removed.size()},
               {"removed_samples", Json::array()},
               {"not_found", receipt.not_found},
               {"removed_mentions", receipt.removed_mentions},
               {"rewritten_shards", receipt.rewritten_shards},
               {"deleted_shards", receipt.deleted_shards},
               {"uneven", receipt.is_uneven},
               {"dry_run", is_dry_run},
               {"seconds", receipt.seconds}});
  for (const auto& [key, shard] : receipt.removed)
    keys["removed_samples"].push_back({{"key", key}, {"shard", shard}});
  add_findings(keys, receipt.findings);
  print_json(std::move(keys));
}

void print_receipt(const RemoveResult& receipt, const RemoveOptions& options) {
  print_line(fmt::format("{} {} from {}", options.dry_run ? "Would remove" : "Removed",
                         counted(receipt.removed.size(), "sample"), options.dataset.native()));
  for (const auto& [key, shard] : receipt.removed)
    print_line(fmt::format("  removed    {} from {}", key, shard));
  for (const std::string& line : receipt.not_found) print_line("  not found  " + line);
  if (receipt.removed_mentions > 0) {
    print_line(fmt::format("  erased     {} of the list of skipped files",
                           counted(receipt.removed_mentions, "line")));
  }
  for (const std::string& shard : receipt.rewritten_shards) print_line("  rewritten  " + shard);
  for (const std::string& shard : receipt.deleted_shards) print_line("  deleted    " + shard);
  print_line(options.dry_run ? "Nothing was changed."
                             : "It now holds " + headline(receipt.dataset));
}

void run_index(Tool& tool, const AdoptOptions& options) {
  std::filesystem::path folder = options.inputs.front();
  if (std::error_code ignored; !std::filesystem::is_directory(folder, ignored))
    folder = folder.has_parent_path() ? folder.parent_path() : ".";
  report(tool, tool.perform(adopt, options), {Action::index, folder});
}

void run_remove(Tool& tool, const RemoveOptions& options) {
  require_usage(!options.keys_file.empty() || options.rebalance,
                "say what to remove, with <keys FILE>");
  const RemoveResult receipt = tool.perform(remove_samples, options);
  print_findings(receipt.findings, 3, stderr);
  if (tool.json()) {
    print_as_json(receipt, options.dry_run);
  } else if (!tool.quiet()) {
    print_receipt(receipt, options);
  }
}

}  // namespace

void add_index_command(Tool& tool) {
  Command command =
      tool.root().subcommand("index", "Adopt other people's tars, leaving them as they are");
  const auto options = std::make_shared<AdoptOptions>();
  command.arguments("SHARDS", options->inputs, "A folder of tars, or some of the tars in one");
  command.flag("--overwrite", options->overwrite,
               "Forget what is on record, and take them as they are now");
  tool.add_action(command, "  shardpack index laion/",
                  [&tool, options] { run_index(tool, *options); });
}

void add_add_command(Tool& tool) {
  Command command =
      tool.root().subcommand("add", "Append files to a dataset, with its stored options");
  const auto flags = std::make_shared<PackFlags>(command, PackFlags::Use::add);
  const char* examples =
      "  shardpack add ds more-photos/\n  shardpack add ds held-out/ --split test";
  tool.add_action(command, examples, [&tool, flags] {
    const PackOptions options = flags->options();
    report(tool, tool.perform(add, options),
           {options.dry_run ? Action::dry_run : Action::add, options.output});
  });
}

void add_remove_command(Tool& tool) {
  Command command = tool.root().subcommand("remove", "Erase samples from a dataset");
  const auto dataset = std::make_shared<std::string>();
  const auto options = std::make_shared<RemoveOptions>();
  command.argument("DS", *dataset, "The dataset's folder");
  command.value("--keys", "FILE", options->keys_file, parse_nonempty,
                "On each line a key, or a path below the source; - is standard input");
  command.flag("--rebalance", options->rebalance, "Also move samples, until the shards are even");
  command.flag("--dry-run", options->dry_run, "Show the receipt, and change nothing");
  const char* examples = "  shardpack remove ds --keys withdrawn.txt --rebalance > receipt.txt";
  tool.add_action(command, examples, [&tool, dataset, options] {
    options->dataset = *dataset;
    run_remove(tool, *options);
  });
}

}  // namespace shard::cli
