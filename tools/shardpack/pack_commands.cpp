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
    "  shardpack plan photos/ -o ds --labels dirs --parts 2\n"
    "  shardpack run ds --part 0/2\n"
    "  shardpack run ds --part 1/2\n"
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
                    "Slurm's and Kubernetes' variables name different parts; pass <part I/N>");
      part = named;
    } catch (const std::invalid_argument&) {
      throw_usage_error(
          "", message("{} is '{}', which is no part's number; pass <part I/N>", name, value));
    }
  }
  if (part) return *part;
  throw_usage_error(
      "",
      message("pass <part I/N>, or run as a task of a Slurm array or a Kubernetes indexed job"));
}

}  // namespace

void add_pack_command(Tool& tool) {
  Command command = tool.root().subcommand("pack", "Pack folders and archives into a new dataset");
  const auto flags = std::make_shared<PackFlags>(command);
  const char* examples =
      "  shardpack pack photos/ -o ds --labels dirs\n"
      "  shardpack pack photos.zip -o ds --table captions.csv --column caption=txt --val 2%\n"
      "  shardpack pack images/ masks/ -o ds --field masks=mask --require jpg,mask.png\n"
      "  shardpack pack photos/ -o small --labels dirs --resize 256 --min-side 64 --resume\n"
      "  shardpack pack imagenet/ -o ds --splits dirs --labels dirs --ranks 8 --workers 4 --even";
  tool.add_action(command, examples, [&tool, flags] {
    const PackOptions options = flags->options();
    report(tool, tool.perform(pack, options), request_of(Action::pack, options));
  });
}

void add_plan_command(Tool& tool) {
  Command command =
      tool.root().subcommand("plan", "Pack on many nodes, step 1: share the shards out");
  const auto flags = std::make_shared<PackFlags>(command);
  const auto parts = std::make_shared<std::uint32_t>(0);
  command.group("Parts");
  command.value("--parts", "N", *parts, count_parser<std::uint32_t>(1, Part::max_count),
                "How many runs share the work (required)");
  tool.add_action(command, step_examples, [&tool, flags, parts] {
    const PackOptions options = flags->options();
    require_usage(*parts > 0, "say how many runs share the work, with <parts N>");
    const auto plan = [&](const PackOptions& given, const Runtime& runtime) {
      return plan_parts(given, *parts, runtime);
    };
    report(tool, tool.perform(plan, options),
           {options.dry_run ? Action::dry_run : Action::plan, options.output});
  });
}

void add_run_command(Tool& tool) {
  Command command = tool.root().subcommand("run", "Step 2, on any node: write one part's shards");
  const auto output = std::make_shared<std::string>();
  const auto part = std::make_shared<std::optional<PartOptions>>();
  command.argument("OUT", *output, "The folder that was planned");
  command.value("--part", "I/N", *part, parse_part_of_plan,
                "From 0 (default: the task of a Slurm array or a\nKubernetes indexed job)");
  tool.add_action(command, step_examples, [&tool, output, part] {
    PartOptions options = *part ? **part : part_from_scheduler();
    options.output = *output;
    report(tool, tool.perform(run_part, options),
           {.action = Action::part, .output = *output, .part = options.index});
  });
}

void add_finish_command(Tool& tool) {
  Command command = tool.root().subcommand("finish", "Step 3: publish the dataset");
  const auto output = std::make_shared<std::string>();
  command.argument("OUT", *output, "The folder that was planned");
  tool.add_action(command, step_examples, [&tool, output] {
    report(tool, tool.perform(finish_parts, *output), {Action::finish, *output});
  });
}

}  // namespace shard::cli
