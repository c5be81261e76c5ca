// shardpack info, ls and get: the subcommands that inspect a dataset.
#include <fmt/format.h>
#include <unistd.h>

#include <utility>

#include "base/wording.h"
#include "formats/common/text.h"
#include "shardpack/commands.h"
#include "shardpack/load_lines.h"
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

void run_list(const Tool& tool, const Dataset& dataset, bool long_listing) {
  if (!tool.json()) {
    dataset.for_each([&](const Sample& sample) {
      long_listing ? print_members(dataset, sample) : print_line(sample.key);
    });
    return;
  }
  // The list is streamed, so a damaged index must be found before anything is printed.
  dataset.for_each([](const Sample&) {});
  std::string opening = encode(count_keys(dataset.info()));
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
  bool long_listing = false;
};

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
  list.flag("-l,--long", given->long_listing,
            "Print one line for each field of each sample: key, field, size, shard, offset and "
            "source path, separated by tabs");
  get.argument("KEY", given->key, "Key of the sample, or the path of one of its source files");
  get.argument("FIELD", given->field, "Field to write, such as jpg", false);
  tool.add_action(info,
                  "  shardpack info ds\n"
                  "  # Also list every shard and every class, as JSON\n"
                  "  shardpack info ds --json",
                  [&tool, given] { run_info(tool, given->folder); });
  tool.add_action(list,
                  "  shardpack ls ds\n"
                  "  # Show where the first samples are stored\n"
                  "  shardpack ls ds --long | head",
                  [&tool, given] { run_list(tool, Dataset(given->folder), given->long_listing); });
  tool.add_action(get,
                  "  # Save the image of one sample\n"
                  "  shardpack get ds cat/0017 jpg > cat.jpg\n"
                  "  # List the fields of that sample\n"
                  "  shardpack get ds cat/0017",
                  [&tool, given] { run_get(tool, given->folder, given->key, given->field); });
}

}  // namespace shard::cli
