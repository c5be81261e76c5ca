// Formats a PackResult: what was written, what was skipped, and what to do next.
#include "shardpack/pack_report.h"

#include <fmt/format.h>

#include "base/wording.h"
#include "formats/common/text.h"
#include "formats/image/sniff.h"
#include "shardpack/layout_advice.h"
#include "shardpack/load_lines.h"
#include "shardpack/summary.h"

namespace shard::cli {
namespace {

void print_as_json(const PackResult& result, const PackRequest& request) {
  Json report = dataset_keys(result.dataset);
  report.update({{"litter", result.litter},
                 {"excluded", result.excluded},
                 {"images",
                  {{"examined", result.images.examined},
                   {"rewritten", result.images.rewritten},
                   {"troublesome", result.images.troublesome},
                   {"unchecked", result.images.unchecked}}},
                 {"dry_run", request.action == Action::dry_run},
                 {"kept_shards", result.kept_shards},
                 {"was_finished", result.was_finished},
                 {"seconds", result.seconds},
                 {"seconds_by_step", result.seconds_by_step},
                 {"io", result.io}});
  if (request.action == Action::part) report["part"] = request.part;
  if (request.action == Action::add) report["added"] = result.added;
  if (result.parts > 0) report["parts"] = result.parts;
  report.update(advice_keys(result));
  add_findings(report, result.findings);
  print_json(std::move(report));
}

void print_skipped(const PackResult& result, const PackRequest& request) {
  if (result.dataset.skipped == 0) return;
  for (const Finding& skip : result.first_skipped) {
    print_line(fmt::format("skipped [{}] {}: {}", skip.code, skip.where.path, skip.message),
               stderr);
  }
  const std::string count = counted(result.dataset.skipped, "sample");
  const bool is_published =
      (request.action != Action::plan && request.action != Action::part) || result.was_finished;
  print_line(request.action == Action::dry_run
                 ? fmt::format("{} would be skipped", count)
                 : fmt::format("{} skipped. The full list {} in {}", count,
                               is_published ? "is" : "will be",
                               (request.output / ".shardpack/skipped.jsonl").native()),
             stderr);
}

/// `fix` writes the format that a field's name claims, and has no encoder for TIFF, BMP or AVIF.
const char* advice_on_fixing(const std::vector<std::string>& fields) {
  bool can_write = false;
  bool cannot_write = false;
  for (const std::string& field : fields) {
    const std::optional<ImageFormat> format = image_format_of(field);
    if (!format || !is_decodable(*format)) continue;
    (*format >= ImageFormat::bmp ? cannot_write : can_write) = true;
  }
  if (!can_write) return "See the warnings";
  return cannot_write ? "Pass --images fix to rewrite them (except TIFF, BMP and AVIF files)"
                      : "Pass --images fix to rewrite them";
}

void print_image_advice(const PackResult& result, const PackRequest& request) {
  const ImageCounts& images = result.images;
  if (images.examined == 0) return;
  print_line(
      fmt::format("  images   {} validated, {} rewritten{}",
                  with_commas(images.examined - images.unchecked), with_commas(images.rewritten),
                  images.unchecked > 0 ? ", " + with_commas(images.unchecked) + " unchecked" : ""));
  if (images.troublesome == 0) return;
  print_line(fmt::format(
      "           common loaders reject or misread {} of the packed images. {}",
      with_commas(images.troublesome),
      request.could_fix ? advice_on_fixing(result.dataset.fields) : "See the warnings"));
}

/// Whether there is damage whose lost samples repair cannot count without an index or a manifest.
bool has_lost_data(const PackResult& result) {
  constexpr std::array codes{"truncated",  "zeroed_tail",     "bad_header",
                             "bad_record", "bad_compression", "missing_shard"};
  return std::ranges::any_of(result.findings.counts,
                             [&](const FindingCount& it) { return is_one_of(it.code, codes); });
}

void print_details(const PackResult& result, const PackRequest& request) {
  if (request.action != Action::part)
    print_contents(result.dataset, request.action == Action::repair && has_lost_data(result));
  print_image_advice(result, request);
  if (result.litter > 0) {
    print_line(fmt::format("  junk     {} left out (.DS_Store, Thumbs.db and similar)",
                           counted(result.litter, "item")));
  }
  if (result.excluded > 0)
    print_line(fmt::format("  excluded {} {}", with_commas(result.excluded),
                           result.excluded == 1 ? "file or folder" : "files and folders"));
  if (result.kept_shards > 0) {
    print_line(fmt::format("  resumed  {} kept from an earlier run. The rest took {:.2f} s",
                           counted(result.kept_shards, "shard"), result.seconds));
  } else if (!result.io.empty() && request.action != Action::add) {
    print_line(fmt::format("  speed    {:.2f} s: {} ({})", result.seconds,
                           rates(result.dataset.samples, result.dataset.bytes, result.seconds),
                           result.io));
  }
}

void print_next_steps(const PackResult& result, const PackRequest& request) {
  const std::string output = shell_word(request.output.native());
  if (request.action == Action::pack || request.action == Action::plan)
    print_remaining_suggestions(result);
  if (request.action == Action::dry_run) {
    print_dry_run_advice(result);
    print_line(
        "Nothing was written. A dry run does not read the samples, so it does not find unreadable "
        "files or corrupt images.");
  } else if (request.action == Action::plan) {
    print_line(fmt::format("Next, run this command for each I from 0 to {}, on any nodes:",
                           result.parts - 1));
    print_line(fmt::format("  shardpack run {} --part I/{}", output, result.parts));
    print_line("When all parts are done, run:");
    print_line("  shardpack finish " + output);
  } else if (request.action != Action::part) {
    print_load_lines(request.output, result.dataset);
  }
}

std::string opening(const PackResult& result, const PackRequest& request) {
  const std::string contents = headline(result.dataset);
  const std::string& output = request.output.native();
  switch (request.action) {
    case Action::dry_run:
      return result.added > 0 ? fmt::format("Would add {} to {}, which would then contain {}",
                                            counted(result.added, "sample"), output, contents)
                              : fmt::format("Would pack {} into {}", contents, output);
    case Action::plan:
      return fmt::format("Planned {} to pack {} into {}", counted(result.parts, "part"), contents,
                         output);
    case Action::part:
      return fmt::format("Part {}/{} wrote {} into {}", request.part, result.parts, contents,
                         output);
    case Action::convert:
      return fmt::format("Converted {} into {}", contents, output);
    case Action::repair:
      return fmt::format("Saved {} into {}", contents, output);
    case Action::add:
      return fmt::format("Added {} to {}, which now contains {}", counted(result.added, "sample"),
                         output, contents);
    case Action::index:
      return fmt::format("Indexed {} in {}", contents, output);
    default:
      return fmt::format("Packed {} into {}", contents, output);
  }
}

void print_summary(const PackResult& result, const PackRequest& request) {
  if (result.was_finished) {
    print_line(request.action == Action::part
                   ? fmt::format("Nothing to do: all parts of {} are done", request.output.native())
                   : fmt::format("Nothing to do: {} is already complete, with {}",
                                 request.output.native(), headline(result.dataset)));
    return;
  }
  print_line(opening(result, request));
  print_details(result, request);
  print_next_steps(result, request);
}

}  // namespace

PackRequest request_of(Action action, const PackOptions& options) {
  const ImageOptions& images = options.images;
  const bool rewrites = images.mode == ImageMode::fix || images.mode == ImageMode::encode ||
                        images.resize || images.max_side;
  return {options.dry_run ? Action::dry_run : action, options.output, !rewrites};
}

void report(const Tool& tool, const PackResult& result, const PackRequest& request) {
  print_findings(result.findings, 3, stderr);
  print_skipped(result, request);
  if (tool.json()) {
    print_as_json(result, request);
  } else if (!tool.quiet() || request.action == Action::dry_run) {
    print_summary(result, request);
  }
}

}  // namespace shard::cli
