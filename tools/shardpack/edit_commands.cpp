#include "shardpack/edit_commands.h"

#include <fmt/format.h>

#include "base/format.h"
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

}  // namespace

EditCommands::EditCommands(Tool& tool)
    : tool_(tool),
      index_(
          tool.root().subcommand("index", "Adopt other people's tars, leaving them as they are")),
      add_(tool.root().subcommand("add", "Append files to a dataset, with its stored options")),
      remove_(tool.root().subcommand("remove", "Erase samples from a dataset")),
      add_flags_(add_, PackFlags::Use::add) {
  index_.arguments("SHARDS", adoption_.inputs, "A folder of tars, or some of the tars in one");
  index_.flag("--overwrite", adoption_.overwrite,
              "Forget what is on record, and take them as they are now");
  remove_.argument("DS", dataset_, "The dataset's folder");
  remove_.value("--keys", "FILE", removal_.keys_file, as_typed,
                "On each line a key, or a path below the source; - is standard input");
  remove_.flag("--rebalance", removal_.rebalance, "Also move samples, until the shards are even");
  remove_.flag("--dry-run", removal_.dry_run, "Show the receipt, and change nothing");
  for (Command* command : {&index_, &add_, &remove_}) tool.add_common_options(*command);
  index_.examples("  shardpack index laion/");
  add_.examples("  shardpack add ds more-photos/\n  shardpack add ds held-out/ --split test");
  remove_.examples("  shardpack remove ds --keys withdrawn.txt --rebalance > receipt.txt");
}

int EditCommands::run() {
  if (index_.chosen()) index();
  if (add_.chosen()) add();
  if (remove_.chosen()) remove();
  return exit_done;
}

void EditCommands::index() {
  const std::filesystem::path first = adoption_.inputs.front();
  std::error_code unknown;
  const bool is_folder = std::filesystem::is_directory(first, unknown);
  report(tool_, tool_.perform(adopt, adoption_),
         {Deed::index, is_folder                 ? first
                       : first.has_parent_path() ? first.parent_path()
                                                 : "."});
}

void EditCommands::add() {
  const PackOptions options = add_flags_.options();
  report(tool_, tool_.perform(shard::add, options),
         {options.dry_run ? Deed::dry_run : Deed::add, options.output});
}

void EditCommands::remove() {
  if (removal_.keys_file.empty() && !removal_.rebalance) {
    throw Error(ErrorKind::usage, {}, "say what to remove, with --keys FILE");
  }
  removal_.dataset = dataset_;
  const RemoveResult receipt = tool_.perform(remove_samples, removal_);
  print_findings(receipt.findings, 3, stderr);
  if (tool_.json()) {
    print_as_json(receipt, removal_.dry_run);
  } else if (!tool_.quiet()) {
    print_receipt(receipt, removal_);
  }
}

}  // namespace shard::cli
