#include "shardpack/pack_commands.h"

#include <fmt/format.h>

#include <cstdlib>

#include "common/quantities.h"
#include "shardpack/pack_report.h"

namespace shard::cli {
namespace {

/// The plan knows the number of parts, so it may be left out.
PartOptions parse_part_of_plan(const std::string& text) {
  if (text.find('/') == std::string::npos) {
    return {.index = static_cast<std::uint32_t>(parse_count(text, 0, Part::max_count - 1))};
  }
  const Part part = parse_part(text);
  return {.index = part.index, .count = part.count};
}

/// The size of an array is no guide: `sbatch --array=3,7` runs two parts of many again.
PartOptions part_from_scheduler() {
  std::optional<PartOptions> part;
  for (const char* name : {"SLURM_ARRAY_TASK_ID", "JOB_COMPLETION_INDEX"}) {
    const char* value = std::getenv(name);
    if (value == nullptr || *value == '\0') continue;
    try {
      const PartOptions named = parse_part_of_plan(value);
      if (part && part->index != named.index) {
        throw Error(ErrorKind::usage, {},
                    "Slurm's and Kubernetes' variables name different parts; pass --part I/N");
      }
      part = named;
    } catch (const std::invalid_argument&) {
      throw Error(
          ErrorKind::usage, {},
          fmt::format("{} is '{}', which is no part's number; pass --part I/N", name, value));
    }
  }
  if (part) return *part;
  throw Error(ErrorKind::usage, {},
              "pass --part I/N, or run as a task of a Slurm array or a Kubernetes indexed job");
}

}  // namespace

PackCommands::PackCommands(Tool& tool)
    : tool_(tool),
      pack_(tool.root().subcommand("pack", "Pack folders and archives into a new dataset")),
      plan_(tool.root().subcommand("plan", "Pack on many nodes, step 1: share the shards out")),
      run_(tool.root().subcommand("run", "Step 2, on any node: write one part's shards")),
      finish_(tool.root().subcommand("finish", "Step 3: publish the dataset")),
      pack_flags_(pack_),
      plan_flags_(plan_) {
  plan_.group("Parts");
  plan_.value(
      "--parts", "N", parts_,
      [](const std::string& text) {
        return static_cast<std::uint32_t>(parse_count(text, 1, Part::max_count));
      },
      "How many runs share the work (required)");
  run_.argument("OUT", output_, "The folder that was planned");
  run_.value("--part", "I/N", part_, parse_part_of_plan,
             "From 0 (default: the task of a Slurm array or a\nKubernetes indexed job)");
  finish_.argument("OUT", output_, "The folder that was planned");
  for (Command* command : {&pack_, &plan_, &run_, &finish_}) tool.add_common_options(*command);

  pack_.examples(
      "  shardpack pack photos/ -o ds --labels dirs\n"
      "  shardpack pack photos.zip -o ds --table captions.csv --column caption=txt --val 2%\n"
      "  shardpack pack images/ masks/ -o ds --field masks=mask --require jpg,mask.png\n"
      "  shardpack pack photos/ -o small --labels dirs --resize 256 --min-side 64 --resume\n"
      "  shardpack pack imagenet/ -o ds --splits dirs --labels dirs --ranks 8 --workers 4 --even");
  for (Command* command : {&plan_, &run_, &finish_}) {
    command->examples(
        "  shardpack plan photos/ -o ds --labels dirs --parts 2\n"
        "  shardpack run ds --part 0/2\n"
        "  shardpack run ds --part 1/2\n"
        "  shardpack finish ds");
  }
}

int PackCommands::run() {
  if (pack_.chosen()) pack();
  if (plan_.chosen()) plan();
  if (run_.chosen()) run_part();
  if (finish_.chosen()) finish();
  return exit_done;
}

void PackCommands::pack() {
  const PackOptions options = pack_flags_.options();
  report(tool_, tool_.perform(shard::pack, options), call_of(Deed::pack, options));
}

void PackCommands::plan() {
  const PackOptions options = plan_flags_.options();
  if (!parts_)
    throw Error(ErrorKind::usage, {}, "say how many runs share the work, with --parts N");
  const auto plan = [&](const PackOptions& given, const Runtime& runtime) {
    return plan_parts(given, *parts_, runtime);
  };
  report(tool_, tool_.perform(plan, options),
         {options.dry_run ? Deed::dry_run : Deed::plan, options.output});
}

void PackCommands::run_part() {
  PartOptions options = part_ ? *part_ : part_from_scheduler();
  options.output = output_;
  report(tool_, tool_.perform(shard::run_part, options),
         {.deed = Deed::part, .output = output_, .part = options.index});
}

void PackCommands::finish() {
  report(tool_, tool_.perform(finish_parts, output_), {Deed::finish, output_});
}

}  // namespace shard::cli
