// shardpack info, ls, get and show: the subcommands that inspect a dataset.
#include <fmt/format.h>
#include <unistd.h>

#include <utility>

#include "base/finding_log.h"
#include "base/message.h"
#include "base/wording.h"
#include "common/quantities.h"
#include "formats/common/text.h"
#include "shardpack/commands.h"
#include "shardpack/load_lines.h"
#include "shardpack/pack_flags.h"
#include "shardpack/preview_page.h"
#include "shardpack/statistics.h"
#include "shardpack/summary.h"

namespace shard::cli {
namespace {

void add_media(const MediaInfo& media, Json& member) {
  member["duration"] = media.duration;
  if (media.sample_rate > 0) {
    member.update({{"sample_rate", media.sample_rate},
                   {"channels", media.channels},
                   {"audio_samples", media.audio_samples}});
  }
  if (media.width > 0)
    member.update({{"frames", media.frames}, {"width", media.width}, {"height", media.height}});
}

Json sample_keys(const Dataset& dataset, const Sample& sample) {
  Json members = Json::array();
  for (const Member& member : sample.members) {
    members.push_back({{"field", member.field},
                       {"offset", member.offset},
                       {"size", member.size},
                       {"crc32c", fmt::format("{:08x}", member.crc32c)}});
    if (!member.source.empty()) members.back()["source"] = member.source;
    if (member.image_size && member.original_image_size) {
      members.back().update({{"width", member.image_size->width},
                             {"height", member.image_size->height},
                             {"original_width", member.original_image_size->width},
                             {"original_height", member.original_image_size->height}});
    }
    if (member.media) add_media(*member.media, members.back());
  }
  return {{"key", sample.key},
          {"shard", dataset.info().shards[sample.shard].name},
          {"members", std::move(members)}};
}

void print_members(const Dataset& dataset, const Sample& sample) {
  const std::string shard = printable(dataset.info().shards[sample.shard].name);
  for (const Member& member : sample.members) {
    write_raw(fmt::format("{}\t{}\t{}\t{}\t{}\t{}\n", printable(sample.key),
                          printable(member.field), member.size, shard, member.offset,
                          printable(member.source)));
  }
}

/// Shows text with its control characters escaped. Refuses binary data.
void show_on_terminal(const Dataset& dataset, const Sample& sample, const Member& member) {
  constexpr std::uint64_t max_text_bytes = 16 << 20;
  const std::string text = member.size <= max_text_bytes ? dataset.read(sample, member) : "\xff";
  if (text.find('\0') != std::string::npos || valid_utf8(text) != text) {
    throw Error(ErrorKind::usage, {.key = sample.key},
                fmt::format("the field {0} is binary or too large to show in a terminal. Add '> "
                            "sample.{0}' to save it to a file",
                            member.field));
  }
  for (std::size_t start = 0; start < text.size();) {
    const std::string_view line =
        std::string_view(text).substr(start, text.find('\n', start) - start);
    print_line(line);
    start += line.size() + 1;
  }
}

void run_info(const Tool& tool, const std::string& folder) {
  const Dataset dataset(folder);
  if (tool.json()) {
    print_json(dataset_keys(dataset.info()));
    return;
  }
  print_line(fmt::format("{} contains {}", folder, headline(dataset.info())));
  print_contents(dataset.info());
  print_load_lines(folder, dataset.info());
}

void report_query(const Tool& tool, const Findings& findings) {
  if (tool.strict()) require_no_warning(findings, "nothing is shown");
  print_findings(findings, 3, stderr);
}

void run_statistics(Tool& tool, const SummaryOptions& options) {
  const SummaryResult result = tool.perform(summarize, options);
  report_query(tool, result.findings);
  if (tool.json()) {
    Json keys = dataset_keys(result.dataset);
    keys["stats"] = statistics_json(result);
    add_findings(keys, result.findings);
    print_json(std::move(keys));
    return;
  }
  print_line(fmt::format("{} contains {}", options.dataset.native(), headline(result.dataset)));
  print_contents(result.dataset);
  if (!options.where.empty()) print_line("  where    " + options.where);
  print_statistics(result);
}

void run_show(Tool& tool, const PreviewOptions& options, const std::string& output) {
  require_usage(!output.empty(), "no output file was given. Set it with -o FILE.html");
  require_report_path(output);
  const PreviewResult result = tool.perform(preview, options);
  report_query(tool, result.findings);
  if (std::optional<Error> failure = write_report(output, preview_page(options, result)))
    throw std::move(*failure);
  if (tool.json()) {
    Json keys = count_keys(result.dataset);
    keys["selected"] = result.selected;
    keys["shown"] = list_of(result.samples, [](const PreviewSample& sample) { return sample.key; });
    add_findings(keys, result.findings);
    print_json(std::move(keys));
  } else if (!tool.quiet()) {
    print_line(fmt::format("Wrote {} of {} to {}", with_commas(result.samples.size()),
                           counted(result.selected, "sample"), output));
  }
}

void run_list(Tool& tool, const Dataset& whole, const std::string& where, bool long_listing) {
  const Dataset dataset =
      where.empty() ? whole : tool.perform(std::bind_front(&Dataset::where, &whole), where);
  Tool::release_signals();
  report_query(tool, dataset.findings());
  if (!tool.json()) {
    dataset.for_each([&](const Sample& sample) {
      long_listing ? print_members(dataset, sample) : print_line(sample.key);
    });
    return;
  }
  // The list is streamed, so a damaged index must be found before anything is printed.
  dataset.for_each([](const Sample&) {});
  Json keys = count_keys(whole.info());
  if (!where.empty()) {
    keys["selected"] = dataset.info().samples;
    add_findings(keys, dataset.findings());
  }
  std::string opening = encode(std::move(keys));
  opening.back() = ',';
  write_raw(opening + "\"sample_list\":[");
  const char* separator = "\n";
  dataset.for_each([&](const Sample& sample) {
    write_raw(std::exchange(separator, ",\n") + encode(sample_keys(dataset, sample)));
  });
  write_raw("\n]}\n");
}

void run_get(const Tool& tool, const std::string& folder, const std::string& key,
             const std::string& field) {
  const Dataset dataset(folder);
  std::optional<Sample> sample = dataset.find(key);
  if (!sample) {
    throw Error(ErrorKind::usage, {.path = folder, .key = key},
                "no sample has this key or source path. Use `shardpack ls` to list the keys");
  }
  if (!field.empty()) {
    const Member* member = sample->find(ascii_lower(field));
    if (member == nullptr) {
      std::vector<std::string> fields;
      for (const Member& other : sample->members) fields.push_back(other.field);
      throw Error(
          ErrorKind::usage, {.path = folder, .key = sample->key},
          fmt::format("this sample has no field '{}'. It has only {}", field, listed(fields, 12)));
    }
    sample->members = {*member};
  }

  if (tool.json()) {
    Json report = count_keys(dataset.info());
    report.update(sample_keys(dataset, *sample));
    print_json(std::move(report));
  } else if (field.empty()) {
    print_members(dataset, *sample);
  } else if (isatty(STDOUT_FILENO) != 0) {
    show_on_terminal(dataset, *sample, sample->members[0]);
  } else {
    dataset.read(*sample, sample->members[0], [](std::string_view piece) { write_raw(piece); });
  }
}

struct InspectArguments {
  std::string folder;
  std::string key;
  std::string field;
  std::string where;
  bool long_listing = false;
  bool has_statistics = false;
};

void add_show_command(Tool& tool) {
  Command command = tool.root().subcommand(
      "show", "Make a web page with random samples of a dataset",
      "The page is one HTML file. It has each sample's key, class and captions, its image with "
      "boxes "
      "and masks drawn on it, and players for short clips. Only those samples are read.");
  const auto given = std::make_shared<std::pair<std::string, std::string>>();
  const auto options = std::make_shared<PreviewOptions>();
  command.argument("DS", given->first, "Dataset folder");
  command.value("-o,--output", "FILE.html", given->second, parse_nonempty,
                "The page to write (required)");
  command.value("-n,--samples", "N", options->samples, count_parser(1, PreviewOptions::max_samples),
                "Number of samples (default: 64)");
  command.value("--seed", "N", options->seed, count_parser(),
                "Random seed for drawing the samples (default: 0)");
  add_where_option(command, options->where, "Draw only from the samples");
  tool.add_action(command,
                  "  shardpack show ds -o samples.html\n"
                  "  # Look at one class\n"
                  "  shardpack show ds -n 200 --where \"class = 'cat'\" -o cats.html",
                  [&tool, given, options] {
                    options->dataset = given->first;
                    run_show(tool, *options, given->second);
                  });
}

}  // namespace

void add_inspect_commands(Tool& tool) {
  const auto given = std::make_shared<InspectArguments>();
  Command info = tool.root().subcommand(
      "info", "Show a summary of a dataset",
      "Prints the numbers of samples and shards, the splits, fields and classes, and Python code "
      "that loads the dataset. It does not verify the data. Use shardcheck for that.");
  Command list =
      tool.root().subcommand("ls", "List the keys of all samples in a dataset",
                             "A key is the name of a sample, such as cat/0017. The keys are "
                             "printed one per line, in the order in which the samples are stored.");
  Command get = tool.root().subcommand(
      "get", "Write one field of one sample to standard output",
      "The data is verified against its checksum before it is written. Without FIELD, or with "
      "--json, the command lists the fields of the sample instead.");
  for (Command* command : {&info, &list, &get})
    command->argument("DS", given->folder, "Dataset folder");
  info.flag("--stats", given->has_statistics,
            "Also print the fields, sizes, resolutions, durations and class counts of each split");
  add_where_option(info, given->where, "Print --stats of only the samples");
  add_where_option(list, given->where, "List only the samples");
  list.flag("-l,--long", given->long_listing,
            "Print one line for each field of each sample: key, field, size, shard, offset and "
            "source path, separated by tabs");
  get.argument("KEY", given->key, "Key of the sample, or the path of one of its source files");
  get.argument("FIELD", given->field, "Field to write, such as jpg", false);
  tool.add_action(info,
                  "  shardpack info ds\n"
                  "  # Also list every shard and every class, as JSON\n"
                  "  shardpack info ds --json\n"
                  "  # Count the samples of each class\n"
                  "  shardpack info ds --stats",
                  [&tool, given] {
                    const bool counts = given->has_statistics || !given->where.empty();
                    counts ? run_statistics(tool, {given->folder, given->where})
                           : run_info(tool, given->folder);
                  });
  tool.add_action(list,
                  "  shardpack ls ds\n"
                  "  # Show where the first samples are stored\n"
                  "  shardpack ls ds --long | head\n"
                  "  # List the wide images\n"
                  "  shardpack ls ds --where 'width > 2 * height'",
                  [&tool, given] {
                    run_list(tool, Dataset(given->folder), given->where, given->long_listing);
                  });
  tool.add_action(get,
                  "  # Save the image of one sample\n"
                  "  shardpack get ds cat/0017 jpg > cat.jpg\n"
                  "  # List the fields of that sample\n"
                  "  shardpack get ds cat/0017",
                  [&tool, given] { run_get(tool, given->folder, given->key, given->field); });
  add_show_command(tool);
}

}  // namespace shard::cli
