// shardpack pack, and its three steps for many nodes: plan, run and finish.
#include <cstdlib>

#include "base/message.h"
#include "common/quantities.h"
#include "shardpack/commands.h"
#include "shardpack/pack_flags.h"
#include "shardpack/pack_report.h"

namespace shard::cli {
namespace {

constexpr const char* step_examples =
    "  # Once, on any node\n"
    "  shardpack plan photos/ -o ds --labels dirs --parts 2\n"
    "  # Once for each part, on any nodes, in any order or at the same time\n"
    "  shardpack run ds --part 0/2\n"
    "  shardpack run ds --part 1/2\n"
    "  # Once, after all parts are done\n"
    "  shardpack finish ds";

/// Takes `I/N` or just `I`, since the plan knows the number of parts.
PartOptions parse_part_of_plan(const std::string& text) {
  if (text.find('/') == std::string::npos) {
    return {.index = static_cast<std::uint32_t>(parse_count(text, 0, Part::max_count - 1))};
  }
  const Part part = parse_part(text);
  return {.index = part.index, .count = part.count};
}

/// Ignores the size of a job array, since `sbatch --array=3,7` reruns two parts of many.
PartOptions part_from_scheduler() {
  std::optional<PartOptions> part;
  for (const char* name : {"SLURM_ARRAY_TASK_ID", "JOB_COMPLETION_INDEX"}) {
    const char* value = std::getenv(name);
    if (value == nullptr || *value == '\0') continue;
    try {
      const PartOptions named = parse_part_of_plan(value);
      require_usage(!part || part->index == named.index,
                    "SLURM_ARRAY_TASK_ID and JOB_COMPLETION_INDEX give different part numbers. "
                    "Pass <part I/N>");
      part = named;
    } catch (const std::invalid_argument&) {
      throw_usage_error("", message("{} is '{}', which is not a valid part number. Pass <part I/N>",
                                    name, value));
    }
  }
  if (part) return *part;
  throw_usage_error("", message("no part number was given. Pass <part I/N>, or run this command in "
                                "a Slurm job array or a Kubernetes indexed job"));
}

}  // namespace

void add_pack_command(Tool& tool) {
  Command command = tool.root().subcommand(
      "pack", "Pack folders and archives into a new dataset",
      "Files with the same base name (the path without its extension) form one sample. Each "
      "extension becomes a field of the sample: 1.jpg and 1.txt give the sample 1 with the fields "
      "jpg and txt. Images, audio and video are validated, and every skipped file is listed in "
      "OUT/.shardpack/skipped.jsonl. The sources are never modified. The dataset appears in OUT "
      "only if the command succeeds.");
  const auto flags = std::make_shared<PackFlags>(command);
  const char* examples =
      "  # Preview the result, and get suggestions for your folder layout\n"
      "  shardpack pack photos/ -o ds --dry-run\n"
      "  # One subfolder per class\n"
      "  shardpack pack photos/ -o ds --labels dirs\n"
      "  # Captions from a table, with 2% of the samples held out for validation\n"
      "  shardpack pack photos.zip -o ds --table captions.csv --column caption=txt --val 2%\n"
      "  # Images and masks in two folders\n"
      "  shardpack pack images/ masks/ -o ds --field masks=mask --require jpg,mask.png\n"
      "  # Shrink large images, skip tiny ones, and continue if an earlier run was interrupted\n"
      "  shardpack pack photos/ -o small --labels dirs --resize 256 --min-side 64 --resume\n"
      "  # Folders train/ and val/, with equal shards for 8 GPUs that have 4 loader workers each\n"
      "  shardpack pack imagenet/ -o ds --splits dirs --labels dirs --ranks 8 --workers 4 --even";
  tool.add_action(command, examples, [&tool, flags] {
    const PackOptions options = flags->options();
    report(tool, tool.perform(pack, options), request_of(Action::pack, options));
  });
}

void add_plan_command(Tool& tool) {
  Command command = tool.root().subcommand(
      "plan", "Pack on many nodes, step 1 of 3: divide the work into parts",
      "Scans the sources and saves a plan in OUT. It takes the same options as 'shardpack pack'. "
      "Afterwards, use 'shardpack run' once for each part, and then 'shardpack finish'. All nodes "
      "must see the sources and OUT under the same paths. The result is identical to that of "
      "'shardpack pack'.");
  const auto flags = std::make_shared<PackFlags>(command);
  const auto parts = std::make_shared<std::uint32_t>(0);
  command.group("Dividing the work");
  command.value("--parts", "N", *parts, count_parser<std::uint32_t>(1, Part::max_count),
                "Number of parts to divide the work into (required)");
  tool.add_action(command, step_examples, [&tool, flags, parts] {
    const PackOptions options = flags->options();
    require_usage(*parts > 0, "the number of parts is missing. Pass <parts N>");
    const auto plan = [&](const PackOptions& given, const Runtime& runtime) {
      return plan_parts(given, *parts, runtime);
    };
    report(tool, tool.perform(plan, options),
           {options.dry_run ? Action::dry_run : Action::plan, options.output});
  });
}

void add_run_command(Tool& tool) {
  Command command =
      tool.root().subcommand("run", "Pack on many nodes, step 2 of 3: write the shards of one part",
                             "Use it after 'shardpack plan', once for each part, on any node. It "
                             "is safe to run a part again: only the missing shards are written. "
                             "When all parts are done, use 'shardpack finish'.");
  const auto output = std::make_shared<std::string>();
  const auto part = std::make_shared<std::optional<PartOptions>>();
  command.argument("OUT", *output, "Output folder that was given to 'shardpack plan'");
  command.value("--part", "I/N", *part, parse_part_of_plan,
                "Write part I of N, counted from 0 (default: the task number in a Slurm job array "
                "or a Kubernetes indexed job)");
  tool.add_action(command, step_examples, [&tool, output, part] {
    PartOptions options = *part ? **part : part_from_scheduler();
    options.output = *output;
    report(tool, tool.perform(run_part, options),
           {.action = Action::part, .output = *output, .part = options.index});
  });
}

void add_finish_command(Tool& tool) {
  Command command =
      tool.root().subcommand("finish", "Pack on many nodes, step 3 of 3: complete the dataset",
                             "Use it after 'shardpack run' has written every part. It moves the "
                             "shards into place and writes the manifest. If parts are missing, it "
                             "lists them and fails. It is safe to run again.");
  const auto output = std::make_shared<std::string>();
  command.argument("OUT", *output, "Output folder that was given to 'shardpack plan'");
  tool.add_action(command, step_examples, [&tool, output] {
    report(tool, tool.perform(finish_parts, *output), {Action::finish, *output});
  });
}

}  // namespace shard::cli
