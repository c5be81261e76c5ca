// shardpack convert, repair and unpack: the subcommands that read shards and write elsewhere.
#include <fmt/format.h>
#include <shard/convert.h>

#include "base/wording.h"
#include "common/output.h"
#include "common/quantities.h"
#include "shardpack/commands.h"
#include "shardpack/pack_flags.h"
#include "shardpack/pack_report.h"

namespace shard::cli {

namespace {

constexpr const char* inputs_help = "A dataset, or shards of any format; - is standard input";

void run_unpack(Tool& tool, const UnpackOptions& options) {
  const UnpackResult result = tool.perform(unpack, options);
  print_findings(result.findings, 3, stderr);
  if (tool.json()) {
    Json keys = {{"samples", result.samples},
                 {"shards", result.shards},
                 {"bytes", result.bytes},
                 {"skipped", 0},
                 {"skipped_by_reason", Json::object()},
                 {"files", result.files},
                 {"kept_files", result.kept_files},
                 {"seconds", result.seconds}};
    add_findings(keys, result.findings);
    print_json(std::move(keys));
  } else if (!tool.quiet()) {
    print_line(fmt::format(
        "Unpacked {} as {} ({}) into {}{}", counted(result.samples, "sample"),
        counted(result.files, "file"), byte_size(result.bytes), options.output.native(),
        result.kept_files > 0 ? "; " + with_commas(result.kept_files) + " were there already"
                              : ""));
  }
}

}  // namespace

void add_convert_command(Tool& tool) {
  Command command =
      tool.root().subcommand("convert", "Rewrite shards: another format, size, order or fields");
  const auto flags = std::make_shared<PackFlags>(command, PackFlags::Use::convert);
  const auto options = std::make_shared<ConvertOptions>();
  command.group("Fields and keys");
  command.repeated("--fields", "FIELDS", append_list_to(options->fields),
                   "Keep only these, as in jpg,txt");
  command.repeated("--drop", "FIELDS", append_list_to(options->dropped_fields), "Leave these out");
  const auto take_rename = [options](const std::string& text) {
    options->renamed_fields.push_back(parse_assignment(text, "OLD=NEW, such as jpeg=jpg"));
  };
  command.repeated("--rename", "OLD=NEW", take_rename, "Give a field another name");
  command.flag("--rekey", options->rekey, "Make keys safe for all readers, and unique");
  const char* examples =
      "  shardpack convert ds -o ds-mds --to mds\n"
      "  shardpack convert 'laion/{00000..00127}.tar' -o small --fields jpg,txt --resize 256\n"
      "  shardpack convert ds1 ds2 -o both --order shuffle --shards 64\n"
      "  shardpack convert imagenet-tfrecords/ -o ds --fields jpg,cls";
  tool.add_action(command, examples, [&tool, flags, options] {
    options->pack = flags->options();
    report(tool, tool.perform(convert, *options), request_of(Action::convert, options->pack));
  });
}

void add_repair_command(Tool& tool) {
  Command command = tool.root().subcommand("repair", "Save the intact samples of damaged shards");
  const auto options = std::make_shared<RepairOptions>();
  command.arguments("DS|SHARDS", options->inputs, inputs_help);
  command.value("-o,--output", "OUT", options->output, parse_nonempty,
                "The new dataset's folder (required)");
  command.flag("--resume", options->resume, "Go on with any work there");
  command.flag("--overwrite", options->overwrite, "Replace a dataset there");
  tool.add_action(command, "  shardpack repair ds -o saved", [&tool, options] {
    report(tool, tool.perform(repair, *options), {Action::repair, options->output});
  });
}

void add_unpack_command(Tool& tool) {
  Command command = tool.root().subcommand("unpack", "Write the samples out as loose files");
  const auto options = std::make_shared<UnpackOptions>();
  command.arguments("DS|SHARDS", options->inputs, inputs_help);
  command.value("-o,--output", "DIR", options->output, parse_nonempty,
                "Where the files go (required)");
  tool.add_action(command, "  shardpack unpack ds -o photos",
                  [&tool, options] { run_unpack(tool, *options); });
}

}  // namespace shard::cli
