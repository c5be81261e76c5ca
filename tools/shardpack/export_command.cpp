// shardpack export: writes the side files that Megatron-Energon or NeMo need.
#include <shard/export.h>

#include "base/message.h"
#include "base/wording.h"
#include "shardpack/commands.h"
#include "shardpack/pack_flags.h"
#include "shardpack/summary.h"

namespace shard::cli {
namespace {

void print_how_to_use(const ExportOptions& options, const ExportResult& result) {
  if (options.trainer == Trainer::nemo) {
    print_line("Give NeMo use_lhotse=true, and one of these as input_cfg:");
    for (const SplitShards split : splits_of(result.dataset))
      print_line("  " + (options.output / split[0].split / "input_cfg.yaml").native());
    return;
  }
  const std::string config = options.output / ".nv-meta/dataset.yaml";
  if (result.sample_type.empty()) {
    print_line(fmt::format("{} was kept. Delete it to get one for the current fields", config));
  } else if (result.sample_type == "CrudeWebdataset") {
    print_line(fmt::format(
        "No sample type fits all samples, so your task encoder needs a cooker. Or set a type in {}",
        config));
  } else {
    print_line(fmt::format("Each sample loads as {}. To change that, edit {}", result.sample_type,
                           config));
  }
}

void run_export(Tool& tool, const ExportOptions& options) {
  const ExportResult result = tool.perform(export_for_trainer, options);
  print_findings(result.findings, 3, stderr);
  if (tool.json()) {
    Json keys = count_keys(result.dataset);
    if (!result.sample_type.empty()) keys["sample_type"] = result.sample_type;
    keys["seconds"] = result.seconds;
    add_findings(keys, result.findings);
    print_json(std::move(keys));
  } else if (!tool.quiet()) {
    print_line(fmt::format("Exported {} to {}", headline(result.dataset), options.output.native()));
    print_how_to_use(options, result);
    print_line("After any edit of the dataset, run this command again.");
  }
}

}  // namespace

void add_export_command(Tool& tool) {
  Command command = tool.root().subcommand(
      "export", "Write the side files that Megatron-Energon or NeMo need to read a dataset",
      "DIR gets links to the shards, and the trainer's lists of samples, which come from the "
      "indexes. No shard is copied. Any edit of the dataset breaks the links, so that the trainer "
      "cannot miss samples. Run the command again then.");
  struct Arguments {
    std::string dataset;
    std::optional<Trainer> trainer;
    std::filesystem::path output;
  };
  const auto given = std::make_shared<Arguments>();
  command.argument("DS", given->dataset, "Dataset folder, with uncompressed tar shards");
  command.choice("--for", given->trainer, {{"energon", Trainer::energon}, {"nemo", Trainer::nemo}},
                 "The trainer: Megatron-Energon, or NeMo's speech models (required)");
  command.value("-o,--output", "DIR", given->output, parse_nonempty,
                "A new folder, or an earlier export (required)");
  const char* examples =
      "  # Instead of 'energon prepare'\n"
      "  shardpack export ds --for energon -o ds-energon\n"
      "  # Manifests for audio with transcripts\n"
      "  shardpack export speech --for nemo -o speech-nemo";
  tool.add_action(command, examples, [&tool, given] {
    require_usage(given->trainer.has_value(),
                  "no trainer was given. Pass <for energon> or <for nemo>");
    run_export(tool, {given->dataset, given->output, given->trainer.value_or(Trainer::energon)});
  });
}

}  // namespace shard::cli
