#include <fmt/core.h>
#include <shard/check.h>

#include "common/output.h"
#include "common/quantities.h"
#include "common/tool.h"
#include "core/words.h"
#include "formats/common/text.h"

namespace shard::cli {
namespace {

constexpr std::size_t lines_per_code = 20;

Json to_json(const CheckResult& result, Part part) {
  constexpr std::array kinds{"dataset", "shards", "files"};
  constexpr std::array coverages{"full", "structure", "sizes"};
  Json report = {{"ok", result.ok()},
                 {"kind", kinds.at(static_cast<std::size_t>(result.kind))},
                 {"coverage", coverages.at(static_cast<std::size_t>(result.coverage))},
                 {"samples", result.samples},
                 {"images", result.images},
                 {"shards", result.shards},
                 {"bytes", result.bytes},
                 {"part", part.index},
                 {"parts", part.count},
                 {"seconds", result.seconds}};
  add_findings(report, result.findings);
  return report;
}

std::string verdict(const CheckResult& result) {
  const std::string problems = count_problems(result.findings);
  if (!result.ok()) return "FAILED: " + problems;
  const bool loose = result.kind == InputKind::files;
  const std::array proofs{
      "every byte matches its checksum",
      loose ? "no image shows damage" : "the structure is sound; payloads are unproven",
      loose ? "no file is empty; the content was not read"
            : "sizes agree; the content was not read"};
  return fmt::format("OK: {}{}{}", proofs.at(static_cast<std::size_t>(result.coverage)),
                     !loose && result.images > 0
                         ? "; no damage shows in its " + counted(result.images, "image")
                         : "",
                     problems.empty() ? "" : " (" + problems + ")");
}

std::string describe_input(const CheckResult& result) {
  if (result.kind == InputKind::files) return "loose files: " + counted(result.samples, "image");
  const bool uncounted = result.coverage == Coverage::sizes && result.samples == 0;
  return fmt::format(
      "{}: {}{}", result.kind == InputKind::dataset ? "a dataset" : "a set of shards",
      uncounted ? "" : counted(result.samples, "sample") + " in ", counted(result.shards, "shard"));
}

void print_summary(const CheckResult& result, Part part) {
  const bool read = result.coverage != Coverage::sizes;
  print_line(
      fmt::format("Checked {}{} ({}) in {:.2f} s{}",
                  part.count > 1 ? fmt::format("part {}/{} of ", part.index, part.count) : "",
                  describe_input(result), byte_size(result.bytes), result.seconds,
                  read ? ": " + rates(result.samples, result.bytes, result.seconds) : ""));
  print_line(verdict(result));
}

void add_readers(std::string_view names, std::vector<Reader>& readers) {
  constexpr std::array words{"webdataset", "hf", "dali", "wids"};  // in the order of Reader
  for (const std::string& name : parse_list(ascii_lower(names))) {
    if (name != "all" && !is_one_of(name, words))
      throw std::invalid_argument("some of webdataset,hf,dali,wids, or all");
    for (std::size_t number = 0; number < words.size(); ++number) {
      if (name == "all" || name == words.at(number)) readers.push_back(static_cast<Reader>(number));
    }
  }
}

int run(int argc, char** argv) {
  Tool tool("shardcheck",
            "Proves a dataset whole, or names what is damaged. Exits 0 if it is sound, 1 if it is "
            "not,\nand 2 if the check could not run.");
  CheckOptions options;
  Command command = tool.root();
  command.arguments("DS|SHARDS|FOLDER", options.inputs,
                    "A dataset, shards of any format (paths, globs, braces), or loose images");
  command.flag("--quick", options.quick, "Compare sizes and counts only");
  command.flag("--images", options.images, "Also validate the images in shards");
  command.repeated(
      "--reader", "NAMES", [&](const std::string& names) { add_readers(names, options.readers); },
      "Tell where these would lose data: webdataset,hf,dali,wids");
  command.value("--part", "I/N", options.part, parse_part,
                "Take every Nth shard, from number I (0 to N-1)");
  add_max_pixels(command, options.max_pixels);
  tool.add_common_options(command);
  command.examples(
      "  shardcheck ds --images\n"
      "  shardcheck ds --reader webdataset,hf\n"
      "  shardcheck photos/\n"
      "  shardcheck 'laion/{00000..00127}.tar' --json");

  return tool.run(argc, argv, [&] {
    const CheckResult result = tool.perform(check, options);
    if (tool.json()) {
      print_json(to_json(result, options.part));
    } else {
      print_findings(result.findings, lines_per_code, stdout);
      if (!tool.quiet()) print_summary(result, options.part);
    }
    return result.ok() ? exit_done : exit_bad_data;
  });
}

}  // namespace
}  // namespace shard::cli

int main(int argc, char** argv) { return shard::cli::run(argc, argv); }
