#include "shardpack/inspect_commands.h"

#include <fmt/format.h>
#include <unistd.h>

#include <utility>

#include "base/format.h"
#include "formats/common/text.h"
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

/// Text is shown with its control characters escaped; anything else is refused.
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

}  // namespace

InspectCommands::InspectCommands(Tool& tool)
    : tool_(tool),
      info_(tool.root().subcommand("info", "Describe a dataset")),
      list_(tool.root().subcommand("ls", "List a dataset's keys, in their stored order")),
      get_(tool.root().subcommand("get", "Write one member of a sample to standard output")) {
  for (Command* command : {&info_, &list_, &get_}) {
    command->argument("DS", folder_, "The dataset's folder");
  }
  list_.flag("-l,--long", long_listing_,
             "A line per member: key, field, size, shard, offset, source");
  get_.argument("KEY", key_, "A key, or the path of a source file");
  get_.argument("FIELD", field_, "Without it, the sample's members are listed", false);
  for (Command* command : {&info_, &list_, &get_}) tool.add_common_options(*command);
  info_.examples("  shardpack info ds --json");
  list_.examples("  shardpack ls ds --long | head");
  get_.examples("  shardpack get ds cat/0017 jpg > cat.jpg");
}

int InspectCommands::run() {
  const Dataset dataset(folder_);
  if (info_.chosen()) info(dataset);
  if (list_.chosen()) list(dataset);
  if (get_.chosen()) get(dataset);
  return exit_done;
}

void InspectCommands::info(const Dataset& dataset) const {
  if (tool_.json()) {
    print_json(dataset_keys(dataset.info()));
    return;
  }
  print_line(fmt::format("{} holds {}", folder_, headline(dataset.info())));
  print_contents(dataset.info());
  print_loader(folder_, dataset.info());
}

void InspectCommands::list(const Dataset& dataset) const {
  if (!tool_.json()) {
    dataset.for_each([&](const Sample& sample) {
      long_listing_ ? print_members(dataset, sample) : print_line(sample.key);
    });
    return;
  }
  // The list is streamed, so a damaged index must be met before the object is begun.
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

void InspectCommands::get(const Dataset& dataset) const {
  std::optional<Sample> sample = dataset.find(key_);
  if (!sample) {
    throw Error(ErrorKind::usage, {.path = folder_, .key = key_},
                "no sample has this key or source path; 'shardpack ls' lists them");
  }
  if (!field_.empty()) {
    const Member* member = sample->find(ascii_lower(field_));
    if (member == nullptr) {
      std::vector<std::string> fields;
      for (const Member& other : sample->members) fields.push_back(other.field);
      throw Error(ErrorKind::usage, {.path = folder_, .key = sample->key},
                  fmt::format("it has no field '{}', only {}", field_, listed(fields, 12)));
    }
    sample->members = {*member};
  }

  if (tool_.json()) {
    Json report = count_keys(dataset.info());
    report.update(sample_keys(dataset, *sample));
    print_json(std::move(report));
  } else if (field_.empty()) {
    print_members(dataset, *sample);
  } else if (isatty(STDOUT_FILENO) != 0) {
    show_on_terminal(dataset, *sample, sample->members[0]);
  } else {
    dataset.read(*sample, sample->members[0], [](std::string_view piece) { write_raw(piece); });
  }
}

}  // namespace shard::cli
