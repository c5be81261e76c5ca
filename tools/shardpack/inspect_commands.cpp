// shardpack info, ls and get: the subcommands that look into a dataset.
#include <fmt/format.h>
#include <unistd.h>

#include <utility>

#include "base/wording.h"
#include "formats/common/text.h"
#include "shardpack/commands.h"
#include "shardpack/summary.h"

namespace shard::cli {
namespace {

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

/// PackFlagText is shown with its control characters escaped; anything else is refused.
void show_on_terminal(const Dataset& dataset, const Sample& sample, const Member& member) {
  constexpr std::uint64_t max_text_bytes = 16 << 20;
  const std::string text = member.size <= max_text_bytes ? dataset.read(sample, member) : "\xff";
  if (text.find('\0') != std::string::npos || valid_utf8(text) != text) {
    throw Error(
        ErrorKind::usage, {.key = sample.key},
        fmt::format("its {0} member is not for a terminal; add '> sample.{0}'", member.field));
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
  print_line(fmt::format("{} holds {}", folder, headline(dataset.info())));
  print_contents(dataset.info());
  print_loader(folder, dataset.info());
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
                "no sample has this key or source path; 'shardpack ls' lists them");
  }
  if (!field.empty()) {
    const Member* member = sample->find(ascii_lower(field));
    if (member == nullptr) {
      std::vector<std::string> fields;
      for (const Member& other : sample->members) fields.push_back(other.field);
      throw Error(ErrorKind::usage, {.path = folder, .key = sample->key},
                  fmt::format("it has no field '{}', only {}", field, listed(fields, 12)));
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
  Command info = tool.root().subcommand("info", "Describe a dataset");
  Command list = tool.root().subcommand("ls", "List a dataset's keys, in their stored order");
  Command get = tool.root().subcommand("get", "Write one member of a sample to standard output");
  for (Command* command : {&info, &list, &get})
    command->argument("DS", given->folder, "The dataset's folder");
  list.flag("-l,--long", given->long_listing,
            "A line per member: key, field, size, shard, offset, source");
  get.argument("KEY", given->key, "A key, or the path of a source file");
  get.argument("FIELD", given->field, "Without it, the sample's members are listed", false);
  tool.add_action(info, "  shardpack info ds --json",
                  [&tool, given] { run_info(tool, given->folder); });
  tool.add_action(list, "  shardpack ls ds --long | head",
                  [&tool, given] { run_list(tool, Dataset(given->folder), given->long_listing); });
  tool.add_action(get, "  shardpack get ds cat/0017 jpg > cat.jpg",
                  [&tool, given] { run_get(tool, given->folder, given->key, given->field); });
}

}  // namespace shard::cli
