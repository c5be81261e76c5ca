#include "shardpack/convert_commands.h"

#include <fmt/format.h>

#include "base/format.h"
#include "common/output.h"
#include "common/quantities.h"
#include "shardpack/pack_report.h"

namespace shard::cli {

ConvertCommands::ConvertCommands(Tool& tool)
    : tool_(tool),
      convert_(tool.root().subcommand("convert",
                                      "Rewrite shards: another format, size, order or fields")),
      repair_(tool.root().subcommand("repair", "Save the intact samples of damaged shards")),
      unpack_(tool.root().subcommand("unpack", "Write the samples out as loose files")),
      convert_flags_(convert_, PackFlags::Use::convert) {
  add_field_options();
  const std::string inputs = "A dataset, or shards of any format; - is standard input";
  repair_.arguments("DS|SHARDS", repairing_.inputs, inputs);
  repair_.value("-o,--output", "OUT", repairing_.output, as_typed,
                "The new dataset's folder (required)");
  repair_.flag("--resume", repairing_.resume, "Go on with any work there");
  repair_.flag("--overwrite", repairing_.overwrite, "Replace a dataset there");
  unpack_.arguments("DS|SHARDS", unpacking_.inputs, inputs);
  unpack_.value("-o,--output", "DIR", unpacking_.output, as_typed, "Where the files go (required)");
  for (Command* command : {&convert_, &repair_, &unpack_}) tool.add_common_options(*command);
  convert_.examples(
      "  shardpack convert ds -o ds-mds --to mds\n"
      "  shardpack convert 'laion/{00000..00127}.tar' -o small --fields jpg,txt --resize 256\n"
      "  shardpack convert ds1 ds2 -o both --order shuffle --shards 64\n"
      "  shardpack convert imagenet-tfrecords/ -o ds --fields jpg,cls");
  repair_.examples("  shardpack repair ds -o saved");
  unpack_.examples("  shardpack unpack ds -o photos");
}

void ConvertCommands::add_field_options() {
  convert_.group("Fields and keys");
  convert_.repeated("--fields", "FIELDS", append_list_to(conversion_.fields),
                    "Keep only these, as in jpg,txt");
  convert_.repeated("--drop", "FIELDS", append_list_to(conversion_.dropped_fields),
                    "Leave these out");
  convert_.repeated(
      "--rename", "OLD=NEW",
      [this](const std::string& text) {
        conversion_.renamed_fields.push_back(parse_assignment(text, "OLD=NEW, such as jpeg=jpg"));
      },
      "Give a field another name");
  convert_.flag("--rekey", conversion_.rekey, "Make keys safe for all readers, and unique");
}

int ConvertCommands::run() {
  if (convert_.chosen()) convert();
  if (repair_.chosen()) repair();
  if (unpack_.chosen()) unpack();
  return exit_done;
}

void ConvertCommands::convert() {
  const PackOptions& pack = conversion_.pack = convert_flags_.options();
  report(tool_, tool_.perform(shard::convert, conversion_), call_of(Deed::convert, pack));
}

void ConvertCommands::repair() {
  report(tool_, tool_.perform(shard::repair, repairing_), {Deed::repair, repairing_.output});
}

void ConvertCommands::unpack() {
  const UnpackResult result = tool_.perform(shard::unpack, unpacking_);
  print_findings(result.findings, 3, stderr);
  if (tool_.json()) {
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
  } else if (!tool_.quiet()) {
    print_line(fmt::format(
        "Unpacked {} as {} ({}) into {}{}", counted(result.samples, "sample"),
        counted(result.files, "file"), byte_size(result.bytes), unpacking_.output.native(),
        result.kept_files > 0 ? "; " + grouped(result.kept_files) + " were there already" : ""));
  }
}

}  // namespace shard::cli
