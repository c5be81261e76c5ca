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

constexpr const char* inputs_help =
    "A dataset folder, or shards in any supported format. Use - for standard input";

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
        result.kept_files > 0 ? ". " + counted(result.kept_files, "file") + " already existed"
                              : ""));
  }
}

}  // namespace

void add_convert_command(Tool& tool) {
  Command command = tool.root().subcommand(
      "convert", "Rewrite shards with another format, size, order or set of fields",
      "Reads datasets or shards (WebDataset tar, TFRecord, MDS, Parquet, Arrow, RecordIO or "
      "LMDB) and writes a new dataset. It also reads JSON Lines and CSV files, and makes a sample "
      "of each row. "
      "Several inputs are merged into one. The inputs are never modified. To start from "
      "folders of images or other files, use 'shardpack pack'.");
  const auto flags = std::make_shared<PackFlags>(command, PackFlags::Use::convert);
  const auto options = std::make_shared<ConvertOptions>();
  command.group("Choosing samples");
  add_where_option(command, options->where, "Keep only the samples");
  command.value(
      "--keys", "FILE", options->keys_file, parse_nonempty,
      "Keep only the samples that FILE lists, with one key or source path per line. Use - "
      "for standard input");
  command.group("Fields and keys");
  command.repeated("--fields", "FIELDS", append_list_to(options->fields),
                   "Keep only these fields, such as jpg,txt");
  command.repeated("--drop", "FIELDS", append_list_to(options->dropped_fields),
                   "Remove these fields, such as json,npy");
  const auto take_rename = [options](const std::string& text) {
    options->renamed_fields.push_back(parse_assignment(text, "OLD=NEW, such as jpeg=jpg"));
  };
  command.repeated("--rename", "OLD=NEW", take_rename, "Rename a field, such as jpeg=jpg");
  command.flag("--rekey", options->rekey,
               "Change sample keys so that they are unique and safe for all readers");
  const char* examples =
      "  # Change the format\n"
      "  shardpack convert ds -o ds-mds --to mds\n"
      "  # Keep two fields, and shrink the images\n"
      "  shardpack convert 'laion/{00000..00127}.tar' -o small --fields jpg,txt --resize 256\n"
      "  # Keep the large images\n"
      "  shardpack convert ds -o large --where 'min(width, height) >= 200'\n"
      "  # Merge and shuffle two datasets\n"
      "  shardpack convert ds1 ds2 -o both --order shuffle --shards 64\n"
      "  # Make a sample of each row of a text corpus\n"
      "  shardpack convert corpus.jsonl -o text\n"
      "  # Turn TFRecord files into tar shards\n"
      "  shardpack convert imagenet-tfrecords/ -o ds --fields jpg,cls";
  tool.add_action(command, examples, [&tool, flags, options] {
    options->pack = flags->options();
    report(tool, tool.perform(convert, *options), request_of(Action::convert, options->pack));
  });
}

void add_repair_command(Tool& tool) {
  Command command =
      tool.root().subcommand("repair", "Copy the intact samples of damaged shards to a new dataset",
                             "The new dataset has the same format and order. Lost samples are "
                             "listed in OUT/.shardpack/skipped.jsonl. The damaged shards are not "
                             "modified. To find out whether shards are damaged, use shardcheck.");
  const auto options = std::make_shared<RepairOptions>();
  command.arguments("DS|SHARDS", options->inputs, inputs_help);
  command.value("-o,--output", "OUT", options->output, parse_nonempty,
                "Folder for the new dataset (required)");
  command.flag("--resume", options->resume, "Continue an interrupted run in OUT, if there is one");
  command.flag("--overwrite", options->overwrite, "Replace the dataset that is already in OUT");
  tool.add_action(command,
                  "  # Save what is intact in ds\n"
                  "  shardpack repair ds -o saved",
                  [&tool, options] {
                    report(tool, tool.perform(repair, *options), {Action::repair, options->output});
                  });
}

void add_unpack_command(Tool& tool) {
  Command command = tool.root().subcommand(
      "unpack", "Extract the samples of a dataset as ordinary files",
      "Each field of each sample becomes one file in DIR. The dataset is not modified.");
  const auto options = std::make_shared<UnpackOptions>();
  command.arguments("DS|SHARDS", options->inputs, inputs_help);
  command.value("-o,--output", "DIR", options->output, parse_nonempty,
                "Folder for the extracted files (required)");
  tool.add_action(command,
                  "  # Extract every sample into photos/\n"
                  "  shardpack unpack ds -o photos",
                  [&tool, options] { run_unpack(tool, *options); });
}

}  // namespace shard::cli
