#include "shardpack/pack_report.h"

#include <fmt/format.h>

#include "base/format.h"
#include "shardpack/summary.h"

namespace shard::cli {
namespace {

void print_as_json(const PackResult& result, const Call& call) {
  Json report = dataset_keys(result.dataset);
  report.update({{"litter", result.litter},
                 {"excluded", result.excluded},
                 {"images",
                  {{"examined", result.images.examined},
                   {"rewritten", result.images.rewritten},
                   {"troublesome", result.images.troublesome},
                   {"unchecked", result.images.unchecked}}},
                 {"dry_run", call.deed == Deed::dry_run},
                 {"kept_shards", result.kept_shards},
                 {"was_finished", result.was_finished},
                 {"seconds", result.seconds},
                 {"seconds_by_step", result.seconds_by_step},
                 {"io", result.io}});
  if (call.deed == Deed::part) report["part"] = call.part;
  if (call.deed == Deed::add) report["added"] = result.added;
  if (result.parts > 0) report["parts"] = result.parts;
  report.update(advice_keys(result));
  add_findings(report, result.findings);
  print_json(std::move(report));
}

void print_skipped(const PackResult& result, const Call& call) {
  if (result.dataset.skipped == 0) return;
  for (const Finding& skip : result.first_skipped) {
    print_line(fmt::format("skipped [{}] {}: {}", skip.code, skip.where.path, skip.message),
               stderr);
  }
  const std::string count = counted(result.dataset.skipped, "sample");
  const bool is_published =
      (call.deed != Deed::plan && call.deed != Deed::part) || result.was_finished;
  print_line(call.deed == Deed::dry_run
                 ? fmt::format("{} would be skipped", count)
                 : fmt::format("{} skipped, {} listed in {}", count, is_published ? "all" : "to be",
                               (call.output / ".shardpack/skipped.jsonl").native()),
             stderr);
}

void print_image_advice(const ImageCounts& images, const Call& call) {
  if (images.examined == 0) return;
  print_line(
      fmt::format("  images   {} validated, {} rewritten{}",
                  grouped(images.examined - images.unchecked), grouped(images.rewritten),
                  images.unchecked > 0 ? ", " + grouped(images.unchecked) + " unchecked" : ""));
  if (images.troublesome == 0) return;
  print_line(fmt::format("           common loaders reject or misread {} of those kept; {}",
                         grouped(images.troublesome),
                         call.could_fix ? "--images fix mends them" : "see the warnings"));
}

void print_details(const PackResult& result, const Call& call) {
  if (call.deed != Deed::part) print_contents(result.dataset);
  print_image_advice(result.images, call);
  if (result.litter > 0) {
    print_line(
        fmt::format("  litter   {} left out, such as .DS_Store files", grouped(result.litter)));
  }
  if (result.excluded > 0)
    print_line(fmt::format("  excluded {} files and folders", grouped(result.excluded)));
  if (result.kept_shards > 0) {
    print_line(fmt::format("  resumed  {} kept from before; the rest took {:.2f} s",
                           counted(result.kept_shards, "shard"), result.seconds));
  } else if (!result.io.empty() && call.deed != Deed::add) {
    print_line(fmt::format("  speed    {:.2f} s: {} ({})", result.seconds,
                           rates(result.dataset.samples, result.dataset.bytes, result.seconds),
                           result.io));
  }
}

void print_next_steps(const PackResult& result, const Call& call) {
  const std::string output = shell_word(call.output.native());
  if (call.deed == Deed::dry_run) {
    print_advice(result);
    print_line(
        "Nothing was written, and no sample was read: unreadable files and bad images show later.");
  } else if (call.deed == Deed::plan) {
    print_line(fmt::format("Next, on any nodes, for each I from 0 to {}:", result.parts - 1));
    print_line(fmt::format("  shardpack run {} --part I/{}", output, result.parts));
    print_line("And then:");
    print_line("  shardpack finish " + output);
  } else if (call.deed != Deed::part) {
    print_loader(call.output, result.dataset);
  }
}

std::string opening(const PackResult& result, const Call& call) {
  const std::string contents = headline(result.dataset);
  const std::string& output = call.output.native();
  switch (call.deed) {
    case Deed::dry_run:
      return result.added > 0 ? fmt::format("Would add {} to {}, making {}",
                                            counted(result.added, "sample"), output, contents)
                              : fmt::format("Would pack {} into {}", contents, output);
    case Deed::plan:
      return fmt::format("Planned {} to pack {} into {}", counted(result.parts, "part"), contents,
                         output);
    case Deed::part:
      return fmt::format("Part {}/{} has put {} into {}", call.part, result.parts, contents,
                         output);
    case Deed::convert:
      return fmt::format("Converted {} into {}", contents, output);
    case Deed::repair:
      return fmt::format("Saved {} into {}", contents, output);
    case Deed::add:
      return fmt::format("Added {} to {}, which now holds {}", counted(result.added, "sample"),
                         output, contents);
    case Deed::index:
      return fmt::format("Indexed {} in {}", contents, output);
    default:
      return fmt::format("Packed {} into {}", contents, output);
  }
}

void print_summary(const PackResult& result, const Call& call) {
  if (result.was_finished) {
    print_line(call.deed == Deed::part
                   ? fmt::format("Nothing to do: all parts of {} are done", call.output.native())
                   : fmt::format("Nothing to do: {} is finished, with {}", call.output.native(),
                                 headline(result.dataset)));
    return;
  }
  print_line(opening(result, call));
  print_details(result, call);
  print_next_steps(result, call);
}

}  // namespace

Call call_of(Deed deed, const PackOptions& options) {
  const ImageOptions& images = options.images;
  const bool rewrites = images.mode == ImageMode::fix || images.mode == ImageMode::encode ||
                        images.resize || images.max_side;
  return {options.dry_run ? Deed::dry_run : deed, options.output, !rewrites};
}

void report(const Tool& tool, const PackResult& result, const Call& call) {
  print_findings(result.findings, 3, stderr);
  print_skipped(result, call);
  if (tool.json()) {
    print_as_json(result, call);
  } else if (!tool.quiet() || call.deed == Deed::dry_run) {
    print_summary(result, call);
  }
}

}  // namespace shard::cli
