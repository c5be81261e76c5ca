// shardpack index, add, attach and remove: the subcommands that change a dataset in place.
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
    print_line(fmt::format("  erased     {} from the list of skipped files",
                           counted(receipt.removed_mentions, "line")));
  }
  for (const std::string& shard : receipt.rewritten_shards) print_line("  rewritten  " + shard);
  for (const std::string& shard : receipt.deleted_shards) print_line("  deleted    " + shard);
  print_line(options.dry_run ? "Nothing was changed."
                             : "The dataset now contains " + headline(receipt.dataset));
}

void print_attached(const AttachResult& result, const AttachOptions& options) {
  const std::string& dataset = options.dataset.native();
  if (result.was_finished) {
    print_line(fmt::format("Nothing to do: {} has these fields already", dataset));
    return;
  }
  print_line(fmt::format("{} {} to {} of {} in {}", options.dry_run ? "Would attach" : "Attached",
                         listed(result.fields), with_commas(result.matched_samples),
                         counted(result.dataset.samples, "sample"), dataset));
  print_line(fmt::format("  fields     {}", listed(result.dataset.fields, 20)));
  if (result.replaced_members > 0)
    print_line("  replaced   " + counted(result.replaced_members, "member"));
  print_line(fmt::format("  rewritten  {} of {}", with_commas(result.rewritten_shards),
                         counted(result.dataset.shards.size(), "shard")));
  if (result.unmatched_samples + result.unmatched_inputs > 0) {
    print_line(fmt::format(
        "  unmatched  {}, and {} of the rows and files. {}",
        counted(result.unmatched_samples, "sample"), with_commas(result.unmatched_inputs),
        options.dry_run
            ? "--json lists them"
            : "They are listed in " + (options.dataset / ".shardpack/skipped.jsonl").native()));
  }
  if (options.dry_run) print_line("Nothing was changed.");
}

void run_attach(Tool& tool, const AttachOptions& options) {
  const AttachResult result = tool.perform(attach, options);
  print_findings(result.findings, 3, stderr);
  if (tool.json()) {
    Json keys = dataset_keys(result.dataset);
    keys.update({{"attached_fields", result.fields},
                 {"matched_samples", result.matched_samples},
                 {"replaced_members", result.replaced_members},
                 {"unmatched_samples", result.unmatched_samples},
                 {"unmatched_inputs", result.unmatched_inputs},
                 {"rewritten", result.rewritten_shards},
                 {"kept_shards", result.kept_shards},
                 {"was_finished", result.was_finished},
                 {"dry_run", options.dry_run},
                 {"seconds", result.seconds},
                 {"seconds_by_step", result.seconds_by_step}});
    add_findings(keys, result.findings);
    print_json(std::move(keys));
  } else if (!tool.quiet() || options.dry_run) {
    print_attached(result, options);
  }
}

void run_index(Tool& tool, const AdoptOptions& options) {
  std::filesystem::path folder = options.inputs.front();
  if (std::error_code ignored; !std::filesystem::is_directory(folder, ignored))
    folder = folder.has_parent_path() ? folder.parent_path() : ".";
  report(tool, tool.perform(adopt, options),
         {Action::index, options.output.empty() ? folder : options.output});
}

void run_remove(Tool& tool, const RemoveOptions& options) {
  require_usage(!options.keys_file.empty() || !options.where.empty() || options.rebalance,
                "no samples to remove were given. Pass <keys FILE>, with one key or source path "
                "per line, or <where EXPR>");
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
  Command command = tool.root().subcommand(
      "index", "Index tar shards that another tool wrote, without changing them",
      "Writes a manifest, indexes and checksums into the subfolder .shardpack, next to the tar "
      "files. After that, the folder is a dataset, for shardpack.Loader and the other subcommands. "
      "For tar files that are read-only or remote, -o writes the index to a folder of your own, "
      "and such a dataset cannot be edited. Run the command again to index new tar files.");
  const auto options = std::make_shared<AdoptOptions>();
  command.arguments("SHARDS", options->inputs,
                    "A folder of tar files, or some tar files from one folder");
  command.value(
      "-o,--output", "DIR", options->output, parse_nonempty,
      "Write the index to DIR, which then is the dataset, and leave the folder of the tar "
      "files as it is");
  command.flag("--overwrite", options->overwrite,
               "Discard the recorded checksums, and index the tar files as they are now");
  tool.add_action(command,
                  "  # Index all tar files in laion/\n"
                  "  shardpack index laion/\n"
                  "  # Index tar files that you cannot write next to\n"
                  "  shardpack index /shared/laion -o laion-index",
                  [&tool, options] { run_index(tool, *options); });
}

void add_add_command(Tool& tool) {
  Command command = tool.root().subcommand(
      "add", "Add files to an existing dataset",
      "Packs the sources into new shards of the dataset. The options that the dataset was packed "
      "with, such as --labels and --resize, are applied again. Existing classes keep their "
      "numbers. If the dataset already contains one of the new keys, the command fails and adds "
      "nothing.");
  const auto flags = std::make_shared<PackFlags>(command, PackFlags::Use::add);
  const char* examples =
      "  # Add more samples\n"
      "  shardpack add ds more-photos/\n"
      "  # Add samples to the split test, and create that split if necessary\n"
      "  shardpack add ds held-out/ --split test";
  tool.add_action(command, examples, [&tool, flags] {
    const PackOptions options = flags->options();
    report(tool, tool.perform(add, options),
           {options.dry_run ? Action::dry_run : Action::add, options.output});
  });
}

void add_attach_command(Tool& tool) {
  Command command = tool.root().subcommand(
      "attach", "Add a field, such as captions or latents, to the samples of a dataset",
      "Matches files and table rows with samples by key or by source path, and rewrites the shards "
      "that gain something. The order, the splits and all other fields stay as they are. Samples, "
      "rows and files without a match are listed.");
  const auto flags = std::make_shared<PackFlags>(command, PackFlags::Use::attach);
  const auto given = std::make_shared<AttachOptions>();
  const auto trusts = std::make_shared<bool>();
  command.group("Matching and checks");
  command.value("--split", "NAME", given->split, parse_nonempty,
                "Match only the samples of this split");
  command.flag("--by-name", given->by_name,
               "Let 17.npy match the sample cat/17, in any letter case. Use this only if no two "
               "samples have, or had, the same file name");
  command.flag("--replace", given->replace, "Overwrite a field that a sample already has");
  command.flag("--no-validate", *trusts, "Do not validate the new images, audio and video");
  const char* examples =
      "  # Give the sample cat/17 the file latents/cat/17.npy, and so on\n"
      "  shardpack attach ds latents/\n"
      "  # Store masks in the field mask.png\n"
      "  shardpack attach ds masks/ --field masks=mask\n"
      "  # Replace the captions\n"
      "  shardpack attach ds --table captions.csv --column caption=txt --replace";
  tool.add_action(command, examples, [&tool, flags, given, trusts] {
    const PackOptions typed = flags->options();
    run_attach(tool, {.dataset = typed.output,
                      .sources = typed.sources,
                      .scratch = typed.scratch,
                      .tables = typed.tables,
                      .include = typed.selection.include,
                      .exclude = typed.selection.exclude,
                      .archives = typed.archives,
                      .compound_fields = typed.compound_fields,
                      .tree_fields = typed.tree_fields,
                      .suffixes = typed.layout.suffixes,
                      .split = given->split,
                      .by_name = given->by_name,
                      .validate = !*trusts,
                      .replace = given->replace,
                      .resume = typed.resume,
                      .dry_run = typed.dry_run});
  });
}

void add_remove_command(Tool& tool) {
  Command command = tool.root().subcommand(
      "remove", "Remove samples from a dataset permanently",
      "Rewrites only the shards that contain those samples, and deletes the old versions. It "
      "prints each sample that was removed and each shard that changed.");
  const auto dataset = std::make_shared<std::string>();
  const auto options = std::make_shared<RemoveOptions>();
  command.argument("DS", *dataset, "Dataset folder");
  command.value("--keys", "FILE", options->keys_file, parse_nonempty,
                "File that lists the samples to remove, with one key or source path per line. Use "
                "- for standard input");
  add_where_option(command, options->where, "Remove the samples");
  command.flag("--rebalance", options->rebalance,
               "Move samples between shards until their sample counts differ by at most one. Also "
               "works without --keys or --where");
  command.flag("--dry-run", options->dry_run,
               "Show what would be removed, without changing anything");
  const char* examples =
      "  # Preview the removal\n"
      "  shardpack remove ds --keys withdrawn.txt --dry-run\n"
      "  # Remove the samples with small images\n"
      "  shardpack remove ds --where 'width < 64'\n"
      "  # Remove the samples, rebalance the shards, and keep a record\n"
      "  shardpack remove ds --keys withdrawn.txt --rebalance > receipt.txt";
  tool.add_action(command, examples, [&tool, dataset, options] {
    options->dataset = *dataset;
    run_remove(tool, *options);
  });
}

}  // namespace shard::cli
